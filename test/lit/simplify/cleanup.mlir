// Work that is repeated, unused or changes nothing.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @repeated_and_unused{{$}}
// CHECK-NEXT: %0 = exp(%x)
// CHECK-NEXT: %3 = add(%0, %0)
// CHECK-NEXT: return %3
func.func @repeated_and_unused(%x: tensor<64x64xbf16>) -> (tensor<64x64xbf16>) {
  %0 = "ttnn.exp"(%x) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.exp"(%x) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %2 = "ttnn.sin"(%1) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %3 = "ttnn.add"(%0, %1) : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  return %3 : tensor<64x64xbf16>
}

// The same op reads other values after an update.
// CHECK-LABEL: @around_an_update{{$}}
// CHECK-NEXT: %0 = exp(%cache)
// CHECK-NEXT: fill_cache(%cache, %new)
// CHECK-NEXT: %1 = exp(%cache)
func.func @around_an_update(%cache: tensor<1x2x64x32xbf16>, %new: tensor<1x2x32x32xbf16>) -> (tensor<1x2x64x32xbf16>, tensor<1x2x64x32xbf16>) {
  %0 = "ttnn.exp"(%cache) : (tensor<1x2x64x32xbf16>) -> tensor<1x2x64x32xbf16>
  "ttnn.fill_cache"(%cache, %new) <{batch_offset = 0 : i32}> : (tensor<1x2x64x32xbf16>, tensor<1x2x32x32xbf16>) -> ()
  %1 = "ttnn.exp"(%cache) : (tensor<1x2x64x32xbf16>) -> tensor<1x2x64x32xbf16>
  return %0, %1 : tensor<1x2x64x32xbf16>, tensor<1x2x64x32xbf16>
}

// CHECK-LABEL: @through_the_host{{$}}
// CHECK-NEXT: %0 = exp(%x)
// CHECK-NEXT: %5 = sin(%0)
func.func @through_the_host(%x: tensor<64x64xbf16>) -> (tensor<64x64xbf16>) {
  %d = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %0 = "ttnn.exp"(%x) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.to_layout"(%0) : (tensor<64x64xbf16>) -> rows<64x64xbf16>
  %2 = "ttnn.from_device"(%1) : (rows<64x64xbf16>) -> host<64x64xbf16>
  %3 = "ttnn.to_device"(%2, %d) : (host<64x64xbf16>, !ttnn.device) -> rows<64x64xbf16>
  %4 = "ttnn.to_layout"(%3) : (rows<64x64xbf16>) -> tensor<64x64xbf16>
  %5 = "ttnn.sin"(%4) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  return %5 : tensor<64x64xbf16>
}

// CHECK-LABEL: @neutral{{$}}
// CHECK-NEXT: %2 = subtract(%x, %y)
// CHECK-NEXT: %3 = relu(%2)
func.func @neutral(%x: tensor<64x64xbf16>, %y: tensor<64x64xbf16>) -> (tensor<64x64xbf16>) {
  %d = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %one = "ttnn.full"(%d) <{fill_value = 1.0 : f32, shape = #ttnn.shape<1x1>}> : (!ttnn.device) -> tensor<1x1xbf16>
  %zero = "ttnn.full"(%d) <{fill_value = 0.0 : f32, shape = #ttnn.shape<64x64>}> : (!ttnn.device) -> tensor<64x64xbf16>
  %0 = "ttnn.multiply"(%x, %one) : (tensor<64x64xbf16>, tensor<1x1xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.neg"(%y) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %2 = "ttnn.add"(%0, %1) : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %3 = "ttnn.maximum"(%2, %zero) : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  return %3 : tensor<64x64xbf16>
}

// The one stands on the wrong side, the negation has a second user, and one is no zero.
// CHECK-LABEL: @not_neutral{{$}}
// CHECK: %0 = divide(
// CHECK-NEXT: %1 = neg(%y)
// CHECK-NEXT: %2 = add(%0, %1)
// CHECK-NEXT: %3 = maximum(%2,
func.func @not_neutral(%x: tensor<64x64xbf16>, %y: tensor<64x64xbf16>) -> (tensor<64x64xbf16>, tensor<64x64xbf16>) {
  %d = "ttnn.get_device"() <{mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device
  %one = "ttnn.full"(%d) <{fill_value = 1.0 : f32, shape = #ttnn.shape<1x1>}> : (!ttnn.device) -> tensor<1x1xbf16>
  %0 = "ttnn.divide"(%one, %x) : (tensor<1x1xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %1 = "ttnn.neg"(%y) : (tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %2 = "ttnn.add"(%0, %1) : (tensor<64x64xbf16>, tensor<64x64xbf16>) -> tensor<64x64xbf16>
  %3 = "ttnn.maximum"(%2, %one) : (tensor<64x64xbf16>, tensor<1x1xbf16>) -> tensor<64x64xbf16>
  return %3, %1 : tensor<64x64xbf16>, tensor<64x64xbf16>
}

// CHECK-LABEL: @lossless_casts{{$}}
// CHECK-NEXT: %4 = exp(%x) -> 64x64xbf16
// CHECK-NEXT: return %4
func.func @lossless_casts(%x: tensor<64x64xbf16>) -> (tensor<64x64xbf16>) {
  %0 = "ttnn.typecast"(%x) : (tensor<64x64xbf16>) -> tensor<64x64xf32>
  %1 = "ttnn.typecast"(%0) : (tensor<64x64xf32>) -> tensor<64x64xbf16>
  %2 = "ttnn.typecast"(%1) : (tensor<64x64xbf16>) -> tensor<64x64xf32>
  %3 = "ttnn.exp"(%2) : (tensor<64x64xf32>) -> tensor<64x64xf32>
  %4 = "ttnn.typecast"(%3) : (tensor<64x64xf32>) -> tensor<64x64xbf16>
  return %4 : tensor<64x64xbf16>
}

// CHECK-LABEL: @lossy_casts{{$}}
// CHECK-NEXT: %0 = typecast(%x)
// CHECK-NEXT: %1 = typecast(%0)
// CHECK-NEXT: %2 = add(%1, %x)
// CHECK-NEXT: %3 = typecast(%2)
func.func @lossy_casts(%x: tensor<64x64xf32>) -> (tensor<64x64xbf16>) {
  %0 = "ttnn.typecast"(%x) : (tensor<64x64xf32>) -> tensor<64x64xbf16>
  %1 = "ttnn.typecast"(%0) : (tensor<64x64xbf16>) -> tensor<64x64xf32>
  %2 = "ttnn.add"(%1, %x) : (tensor<64x64xf32>, tensor<64x64xf32>) -> tensor<64x64xf32>
  %3 = "ttnn.typecast"(%2) : (tensor<64x64xf32>) -> tensor<64x64xbf16>
  return %3 : tensor<64x64xbf16>
}

// CHECK-LABEL: @covered_repeat{{$}}
// CHECK-NEXT: %1 = add(%x, %y)
func.func @covered_repeat(%x: tensor<8x64x64xbf16>, %y: tensor<1x64x64xbf16>) -> (tensor<8x64x64xbf16>) {
  %0 = "ttnn.repeat"(%y) <{repeat_dims = #ttnn.shape<8x1x1>}> : (tensor<1x64x64xbf16>) -> tensor<8x64x64xbf16>
  %1 = "ttnn.add"(%x, %0) : (tensor<8x64x64xbf16>, tensor<8x64x64xbf16>) -> tensor<8x64x64xbf16>
  return %1 : tensor<8x64x64xbf16>
}

// CHECK-LABEL: @repeat_last{{$}}
// CHECK-NEXT: gelu(%y) -> 1x256x256
// CHECK-NEXT: %1 = repeat(
func.func @repeat_last(%y: tensor<1x256x256xbf16>) -> (tensor<32x256x256xbf16>) {
  %0 = "ttnn.repeat"(%y) <{repeat_dims = #ttnn.shape<32x1x1>}> : (tensor<1x256x256xbf16>) -> tensor<32x256x256xbf16>
  %1 = "ttnn.gelu"(%0) : (tensor<32x256x256xbf16>) -> tensor<32x256x256xbf16>
  return %1 : tensor<32x256x256xbf16>
}

// No broadcast repeats a dimension of size 2.
// CHECK-LABEL: @tiling_repeat{{$}}
// CHECK-NEXT: %0 = repeat(%y)
// CHECK-NEXT: %1 = add(%x, %0)
func.func @tiling_repeat(%x: tensor<8x64x64xbf16>, %y: tensor<2x64x64xbf16>) -> (tensor<8x64x64xbf16>) {
  %0 = "ttnn.repeat"(%y) <{repeat_dims = #ttnn.shape<4x1x1>}> : (tensor<2x64x64xbf16>) -> tensor<8x64x64xbf16>
  %1 = "ttnn.add"(%x, %0) : (tensor<8x64x64xbf16>, tensor<8x64x64xbf16>) -> tensor<8x64x64xbf16>
  return %1 : tensor<8x64x64xbf16>
}
