// A fork is spilled for an op that needs 1 MiB a core. The consumer before that reads L1, and the
// two after it share one reshard. Each tensor takes 384 KiB a core.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global override-output-layout=fork=64x1,early=64x1,big=l1,small=dram,left=1x64,right=1x64 insert-memreconfig=left=0" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding override-output-layout=fork=64x1,early=64x1,big=l1,small=dram,left=1x64,right=1x64 insert-memreconfig=left=0" --ttnn-check-memory | %brief | filecheck %s

!t = tensor<2048x6144xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x192x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!big = tensor<6144x6144xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<192x192x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
func.func @main(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("fork")
  %1 = "ttnn.exp"(%0) : (!t) -> !t loc("early")
  %2 = "ttnn.concat"(%1, %1, %1) <{dim = 0 : si32}> : (!t, !t, !t) -> !big loc("big")
  %3 = "ttnn.slice_static"(%2) <{begins = [0 : i32, 0 : i32], ends = [2048 : i32, 6144 : i32], step = [1 : i32, 1 : i32]}> : (!big) -> !t loc("small")
  %4 = "ttnn.add"(%0, %3) : (!t, !t) -> !t loc("left")
  %5 = "ttnn.multiply"(%0, %4) : (!t, !t) -> !t loc("right")
  return %5 : !t
}

// CHECK:      %0 = relu(%x) -> height 64x1
// CHECK-NEXT: exp(%0)
// CHECK:      [[SPILL:%[0-9]+]] = to_memory_config(%0) -> dram
// CHECK-NEXT: deallocate(%0)
// CHECK:      concat
// CHECK:      [[BACK:%[0-9]+]] = to_memory_config([[SPILL]]) -> width 1x64
// CHECK-NOT:  to_memory_config([[SPILL]])
// CHECK:      add([[BACK]], {{.*}}) -> width 1x64
// CHECK-NOT:  to_memory_config
// CHECK:      multiply([[BACK]], %4) -> width 1x64
