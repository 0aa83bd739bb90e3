// Rotary embedding, and the splitting and joining of heads.

// RUN: %expand %s | ttnn-opt --ttnn-simplify --ttnn-check-memory | %shapes | filecheck %s

// CHECK-LABEL: @rotary{{$}}
// CHECK: rotary_embedding(%x, %cos, %sin)
// CHECK: return
func.func @rotary(%x: tensor<1x4x32x64xbf16>, %cos: tensor<1x1x32x64xbf16>, %sin: tensor<1x1x32x64xbf16>) -> tensor<1x4x32x64xbf16> {
  %0 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [1 : i32, 4 : i32, 32 : i32, 32 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x4x32x64xbf16>) -> tensor<1x4x32x32xbf16>
  %1 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 32 : i32], ends = [1 : i32, 4 : i32, 32 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x4x32x64xbf16>) -> tensor<1x4x32x32xbf16>
  %2 = "ttnn.neg"(%1) : (tensor<1x4x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %3 = "ttnn.multiply"(%x, %cos) : (tensor<1x4x32x64xbf16>, tensor<1x1x32x64xbf16>) -> tensor<1x4x32x64xbf16>
  %4 = "ttnn.concat"(%2, %0) <{dim = 3 : si32}> : (tensor<1x4x32x32xbf16>, tensor<1x4x32x32xbf16>) -> tensor<1x4x32x64xbf16>
  %5 = "ttnn.multiply"(%4, %sin) : (tensor<1x4x32x64xbf16>, tensor<1x1x32x64xbf16>) -> tensor<1x4x32x64xbf16>
  %6 = "ttnn.add"(%3, %5) : (tensor<1x4x32x64xbf16>, tensor<1x4x32x64xbf16>) -> tensor<1x4x32x64xbf16>
  return %6 : tensor<1x4x32x64xbf16>
}

// CHECK-LABEL: @turned_the_other_way{{$}}
// CHECK-NOT: rotary_embedding
// CHECK: return
func.func @turned_the_other_way(%x: tensor<1x4x32x64xbf16>, %cos: tensor<1x1x32x64xbf16>, %sin: tensor<1x1x32x64xbf16>) -> tensor<1x4x32x64xbf16> {
  %0 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [1 : i32, 4 : i32, 32 : i32, 32 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x4x32x64xbf16>) -> tensor<1x4x32x32xbf16>
  %1 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 32 : i32], ends = [1 : i32, 4 : i32, 32 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x4x32x64xbf16>) -> tensor<1x4x32x32xbf16>
  %2 = "ttnn.neg"(%0) : (tensor<1x4x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %3 = "ttnn.multiply"(%x, %cos) : (tensor<1x4x32x64xbf16>, tensor<1x1x32x64xbf16>) -> tensor<1x4x32x64xbf16>
  %4 = "ttnn.concat"(%1, %2) <{dim = 3 : si32}> : (tensor<1x4x32x32xbf16>, tensor<1x4x32x32xbf16>) -> tensor<1x4x32x64xbf16>
  %5 = "ttnn.multiply"(%4, %sin) : (tensor<1x4x32x64xbf16>, tensor<1x1x32x64xbf16>) -> tensor<1x4x32x64xbf16>
  %6 = "ttnn.add"(%3, %5) : (tensor<1x4x32x64xbf16>, tensor<1x4x32x64xbf16>) -> tensor<1x4x32x64xbf16>
  return %6 : tensor<1x4x32x64xbf16>
}

// CHECK-LABEL: @half_by_half{{$}}
// CHECK: concat(%cos, %cos)
// CHECK: rotary_embedding(%x, 
// CHECK: return
func.func @half_by_half(%x: tensor<1x4x32x64xbf16>, %cos: tensor<1x1x32x32xbf16>, %sin: tensor<1x1x32x32xbf16>) -> tensor<1x4x32x64xbf16> {
  %0 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [1 : i32, 4 : i32, 32 : i32, 32 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x4x32x64xbf16>) -> tensor<1x4x32x32xbf16>
  %1 = "ttnn.slice_static"(%x) <{begins = [0 : i32, 0 : i32, 0 : i32, 32 : i32], ends = [1 : i32, 4 : i32, 32 : i32, 64 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x4x32x64xbf16>) -> tensor<1x4x32x32xbf16>
  %2 = "ttnn.multiply"(%0, %cos) : (tensor<1x4x32x32xbf16>, tensor<1x1x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %3 = "ttnn.multiply"(%1, %sin) : (tensor<1x4x32x32xbf16>, tensor<1x1x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %4 = "ttnn.subtract"(%2, %3) : (tensor<1x4x32x32xbf16>, tensor<1x4x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %5 = "ttnn.multiply"(%1, %cos) : (tensor<1x4x32x32xbf16>, tensor<1x1x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %6 = "ttnn.multiply"(%0, %sin) : (tensor<1x4x32x32xbf16>, tensor<1x1x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %7 = "ttnn.add"(%5, %6) : (tensor<1x4x32x32xbf16>, tensor<1x4x32x32xbf16>) -> tensor<1x4x32x32xbf16>
  %8 = "ttnn.concat"(%4, %7) <{dim = 3 : si32}> : (tensor<1x4x32x32xbf16>, tensor<1x4x32x32xbf16>) -> tensor<1x4x32x64xbf16>
  return %8 : tensor<1x4x32x64xbf16>
}

// CHECK-LABEL: @neighbouring_pairs{{$}}
// CHECK-NOT: slice_static
// CHECK: matmul(%x, 
// CHECK-NOT: concat
// CHECK: return
func.func @neighbouring_pairs(%x: tensor<1x32x4x64xbf16>, %cos: tensor<1x32x1x32x1xbf16> {parameter}, %sin: tensor<1x32x1x32x1xbf16> {parameter}) -> tensor<1x32x4x64xbf16> {
  %0 = "ttnn.reshape"(%x) <{shape = [1 : i32, 32 : i32, 4 : i32, 32 : i32, 2 : i32]}> : (tensor<1x32x4x64xbf16>) -> tensor<1x32x4x32x2xbf16>
  %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 0 : i32, 0 : i32, 0 : i32, 0 : i32], ends = [1 : i32, 32 : i32, 4 : i32, 32 : i32, 1 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x32x4x32x2xbf16>) -> tensor<1x32x4x32x1xbf16>
  %2 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 0 : i32, 0 : i32, 0 : i32, 1 : i32], ends = [1 : i32, 32 : i32, 4 : i32, 32 : i32, 2 : i32], step = [1 : i32, 1 : i32, 1 : i32, 1 : i32, 1 : i32]}> : (tensor<1x32x4x32x2xbf16>) -> tensor<1x32x4x32x1xbf16>
  %3 = "ttnn.multiply"(%1, %cos) : (tensor<1x32x4x32x1xbf16>, tensor<1x32x1x32x1xbf16>) -> tensor<1x32x4x32x1xbf16>
  %4 = "ttnn.multiply"(%2, %sin) : (tensor<1x32x4x32x1xbf16>, tensor<1x32x1x32x1xbf16>) -> tensor<1x32x4x32x1xbf16>
  %5 = "ttnn.subtract"(%3, %4) : (tensor<1x32x4x32x1xbf16>, tensor<1x32x4x32x1xbf16>) -> tensor<1x32x4x32x1xbf16>
  %6 = "ttnn.multiply"(%2, %cos) : (tensor<1x32x4x32x1xbf16>, tensor<1x32x1x32x1xbf16>) -> tensor<1x32x4x32x1xbf16>
  %7 = "ttnn.multiply"(%1, %sin) : (tensor<1x32x4x32x1xbf16>, tensor<1x32x1x32x1xbf16>) -> tensor<1x32x4x32x1xbf16>
  %8 = "ttnn.add"(%6, %7) : (tensor<1x32x4x32x1xbf16>, tensor<1x32x4x32x1xbf16>) -> tensor<1x32x4x32x1xbf16>
  %9 = "ttnn.concat"(%5, %8) <{dim = 4 : si32}> : (tensor<1x32x4x32x1xbf16>, tensor<1x32x4x32x1xbf16>) -> tensor<1x32x4x32x2xbf16>
  %10 = "ttnn.reshape"(%9) <{shape = [1 : i32, 32 : i32, 4 : i32, 64 : i32]}> : (tensor<1x32x4x32x2xbf16>) -> tensor<1x32x4x64xbf16>
  return %10 : tensor<1x32x4x64xbf16>
}

// CHECK-LABEL: @query_key_and_value{{$}}
// CHECK: matmul(%x, {{.*}} -> 1x64x256xbf16
// CHECK: split_query_key_value_and_split_heads(
// CHECK-NOT: permute
// CHECK: return
func.func @query_key_and_value(%x: tensor<1x64x64xbf16>, %wq: tensor<64x128xbf16> {parameter}, %wk: tensor<64x64xbf16> {parameter}, %wv: tensor<64x64xbf16> {parameter}) -> (tensor<1x4x64x32xbf16>, tensor<1x2x64x32xbf16>, tensor<1x2x64x32xbf16>) {
  %0 = "ttnn.matmul"(%x, %wq) : (tensor<1x64x64xbf16>, tensor<64x128xbf16>) -> tensor<1x64x128xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 64 : i32, 4 : i32, 32 : i32]}> : (tensor<1x64x128xbf16>) -> tensor<1x64x4x32xbf16>
  %2 = "ttnn.permute"(%1) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x64x4x32xbf16>) -> tensor<1x4x64x32xbf16>
  %3 = "ttnn.matmul"(%x, %wk) : (tensor<1x64x64xbf16>, tensor<64x64xbf16>) -> tensor<1x64x64xbf16>
  %4 = "ttnn.reshape"(%3) <{shape = [1 : i32, 64 : i32, 2 : i32, 32 : i32]}> : (tensor<1x64x64xbf16>) -> tensor<1x64x2x32xbf16>
  %5 = "ttnn.permute"(%4) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x64x2x32xbf16>) -> tensor<1x2x64x32xbf16>
  %6 = "ttnn.matmul"(%x, %wv) : (tensor<1x64x64xbf16>, tensor<64x64xbf16>) -> tensor<1x64x64xbf16>
  %7 = "ttnn.reshape"(%6) <{shape = [1 : i32, 64 : i32, 2 : i32, 32 : i32]}> : (tensor<1x64x64xbf16>) -> tensor<1x64x2x32xbf16>
  %8 = "ttnn.permute"(%7) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x64x2x32xbf16>) -> tensor<1x2x64x32xbf16>
  return %2, %5, %8 : tensor<1x4x64x32xbf16>, tensor<1x2x64x32xbf16>, tensor<1x2x64x32xbf16>
}

// CHECK-LABEL: @weights_that_change{{$}}
// CHECK-NOT: split_query_key_value_and_split_heads
// CHECK: return
func.func @weights_that_change(%x: tensor<1x64x64xbf16>, %wq: tensor<64x128xbf16>, %wk: tensor<64x64xbf16>, %wv: tensor<64x64xbf16>) -> (tensor<1x4x64x32xbf16>, tensor<1x2x64x32xbf16>, tensor<1x2x64x32xbf16>) {
  %0 = "ttnn.matmul"(%x, %wq) : (tensor<1x64x64xbf16>, tensor<64x128xbf16>) -> tensor<1x64x128xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 64 : i32, 4 : i32, 32 : i32]}> : (tensor<1x64x128xbf16>) -> tensor<1x64x4x32xbf16>
  %2 = "ttnn.permute"(%1) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x64x4x32xbf16>) -> tensor<1x4x64x32xbf16>
  %3 = "ttnn.matmul"(%x, %wk) : (tensor<1x64x64xbf16>, tensor<64x64xbf16>) -> tensor<1x64x64xbf16>
  %4 = "ttnn.reshape"(%3) <{shape = [1 : i32, 64 : i32, 2 : i32, 32 : i32]}> : (tensor<1x64x64xbf16>) -> tensor<1x64x2x32xbf16>
  %5 = "ttnn.permute"(%4) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x64x2x32xbf16>) -> tensor<1x2x64x32xbf16>
  %6 = "ttnn.matmul"(%x, %wv) : (tensor<1x64x64xbf16>, tensor<64x64xbf16>) -> tensor<1x64x64xbf16>
  %7 = "ttnn.reshape"(%6) <{shape = [1 : i32, 64 : i32, 2 : i32, 32 : i32]}> : (tensor<1x64x64xbf16>) -> tensor<1x64x2x32xbf16>
  %8 = "ttnn.permute"(%7) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x64x2x32xbf16>) -> tensor<1x2x64x32xbf16>
  return %2, %5, %8 : tensor<1x4x64x32xbf16>, tensor<1x2x64x32xbf16>, tensor<1x2x64x32xbf16>
}

// The library splits three ways, so two heads are added that nothing reads.
// CHECK-LABEL: @queries_alone{{$}}
// CHECK: matmul(%x, {{.*}} -> 1x64x320xbf16
// CHECK: split_query_key_value_and_split_heads(
// CHECK-NOT: permute
// CHECK: return
func.func @queries_alone(%x: tensor<1x64x64xbf16>, %wq: tensor<64x256xbf16> {parameter}) -> tensor<1x8x64x32xbf16> {
  %0 = "ttnn.matmul"(%x, %wq) : (tensor<1x64x64xbf16>, tensor<64x256xbf16>) -> tensor<1x64x256xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 64 : i32, 8 : i32, 32 : i32]}> : (tensor<1x64x256xbf16>) -> tensor<1x64x8x32xbf16>
  %2 = "ttnn.permute"(%1) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x64x8x32xbf16>) -> tensor<1x8x64x32xbf16>
  return %2 : tensor<1x8x64x32xbf16>
}

// CHECK-LABEL: @side_by_side{{$}}
// CHECK: concatenate_heads(%x)
// CHECK: return
func.func @side_by_side(%x: tensor<1x4x64x32xbf16>) -> tensor<1x64x128xbf16> {
  %0 = "ttnn.permute"(%x) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x4x64x32xbf16>) -> tensor<1x64x4x32xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 64 : i32, 128 : i32]}> : (tensor<1x64x4x32xbf16>) -> tensor<1x64x128xbf16>
  return %1 : tensor<1x64x128xbf16>
}

// CHECK-LABEL: @heads_in_part_tiles{{$}}
// CHECK-NOT: concatenate_heads
// CHECK: return
func.func @heads_in_part_tiles(%x: tensor<1x4x64x48xbf16>) -> tensor<1x64x192xbf16> {
  %0 = "ttnn.permute"(%x) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<1x4x64x48xbf16>) -> tensor<1x64x4x48xbf16>
  %1 = "ttnn.reshape"(%0) <{shape = [1 : i32, 64 : i32, 192 : i32]}> : (tensor<1x64x4x48xbf16>) -> tensor<1x64x192xbf16>
  return %1 : tensor<1x64x192xbf16>
}
