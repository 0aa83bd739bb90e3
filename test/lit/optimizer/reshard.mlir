// An edge with no compatible pair gets a reshard. Without reshards the chain splits there.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding override-output-layout=first=32x1,second=1x32" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding memreconfig-enabled=false override-output-layout=first=32x1,second=1x32" --ttnn-check-memory | %brief | filecheck %s --check-prefix SPLIT
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding insert-memreconfig=second=0" --ttnn-check-memory | %brief | filecheck %s --check-prefix INSERTED

!t = tensor<1024x1024xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<32x32x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t) -> !t {
  %0 = "ttnn.neg"(%x) : (!t) -> !t loc("before")
  %1 = "ttnn.relu"(%0) : (!t) -> !t loc("first")
  %2 = "ttnn.exp"(%1) : (!t) -> !t loc("second")
  %3 = "ttnn.gelu"(%2) : (!t) -> !t loc("after")
  return %3 : !t
}

// Each override spreads along its side of the edge.
// CHECK:      neg(%x) -> height 32x1
// CHECK-NEXT: %1 = relu(%0) -> height 32x1
// CHECK:      [[MOVED:%[0-9]+]] = to_memory_config(%1) -> width 1x32
// CHECK:      %2 = exp([[MOVED]]) -> width 1x32
// CHECK:      gelu(%2) -> width 1x32

// Both parts stay sharded, and meet in interleaved memory.
// SPLIT:      neg(%x) -> height 32x1
// SPLIT-NEXT: %1 = relu(%0) -> height 32x1
// SPLIT:      to_memory_config(%1) -> {{l1|dram}}
// SPLIT:      exp({{.*}}) -> width 1x32
// SPLIT:      gelu(%2) -> width 1x32

// INSERTED: [[MOVED:%[0-9]+]] = to_memory_config(%1)
// INSERTED: exp([[MOVED]])
