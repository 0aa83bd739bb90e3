func.func private @activate(%x: tensor<2x32x8x8xf32>) -> tensor<2x32x8x8xf32> {
  %0 = "ttir.constant"() <{value = dense<0.0> : tensor<2x32x8x8xf32>}> : () -> tensor<2x32x8x8xf32>
  %1 = "ttir.maximum"(%x, %0) : (tensor<2x32x8x8xf32>, tensor<2x32x8x8xf32>) -> tensor<2x32x8x8xf32> loc("relu")
  return %1 : tensor<2x32x8x8xf32>
}
func.func @main(%image: tensor<2x16x8x8xf32> {ttir.name = "image"},
                %filters: tensor<32x16x3x3xf32> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "filters"},
                %head: tensor<10x32xf32> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "head"}) -> tensor<2x10xf32> {
  %0 = "ttir.conv2d"(%image, %filters) <{batch_dim = 0 : i64, channel_dim = 1 : i64, height_dim = 2 : i64, width_dim = 3 : i64, dilation = 1 : i32, groups = 1 : i32, padding = array<i32: 0, 1, 2, 1>, stride = 1 : i32}> : (tensor<2x16x8x8xf32>, tensor<32x16x3x3xf32>) -> tensor<2x32x8x8xf32> loc("conv")
  %1 = call @activate(%0) : (tensor<2x32x8x8xf32>) -> tensor<2x32x8x8xf32>
  %2 = "ttir.mean"(%1) <{dim_arg = [2 : i32, -1 : i32], keep_dim = false}> : (tensor<2x32x8x8xf32>) -> tensor<2x32xf32> loc("pool")
  %3 = "ttir.dot_general"(%2, %head) <{batch_dims_lhs = array<i64>, batch_dims_rhs = array<i64>, contract_dims_lhs = array<i64: 1>, contract_dims_rhs = array<i64: 1>}> : (tensor<2x32xf32>, tensor<10x32xf32>) -> tensor<2x10xf32> loc("classify")
  return %3 : tensor<2x10xf32>
}
