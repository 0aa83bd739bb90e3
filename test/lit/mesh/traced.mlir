// A traced module is partitioned inside its trace, and a weight before the host fuses it.
// RUN: ttnn-opt %s --ttnn-partition="mesh=1x2 shard=*_proj=[y,_],%%arg0=[_,_] objective=bytes" -o %t.mlir
// RUN: filecheck %s < %t.mlir
// RUN: ttnn-run %s --compare %t.mlir

// CHECK: func.func private @trace(
// CHECK: "ttnn.matmul"{{.*}} -> tensor<32x64xf32
// CHECK-NOT: ttnn.point_to_point
// CHECK: "ttnn.all_gather"{{.*}} -> tensor<32x64xf32
// CHECK: func.func private @capture(%{{.*}}: tensor<32x32xf32{{.*}}, %{{.*}}: tensor<32x64xf32
// CHECK: func.func private @fuse_weights(%{{.*}}: tensor<32x32xf32{{.*}}, %{{.*}}: tensor<32x32xf32
// CHECK: call @[[FUSE:fuse_[0-9a-f]+]](
// CHECK-NOT: ttnn.mesh_partition
// CHECK: func.func @main(
// CHECK: "ttnn.capture_or_execute_trace"
// CHECK-NEXT: return
// CHECK: func.func @[[FUSE]](
// CHECK: "ttir.concat"{{.*}} -> tensor<32x64xf32>

#dram = #ttnn.buffer_type<dram>
#system = #ttnn.buffer_type<system_memory>
#x = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<1x1x!ttcore.tile<32x32, f32>, #dram>, <interleaved>>
#staged = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<1x1x!ttcore.tile<32x32, f32>, #system>>
#half = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<1x2x!ttcore.tile<32x32, f32>, #dram>, <interleaved>>
#fused = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<1x4x!ttcore.tile<32x32, f32>, #dram>, <interleaved>>
#raw = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x32xf32, #system>>
#rows = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<32x128xf32, #system>>
#tiles = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<1x4x!ttcore.tile<32x32, f32>, #system>>
module {
  ttcore.device_module {
    builtin.module {
      func.func private @fuse_weights(%gate: tensor<64x32xf32, #raw>, %up: tensor<64x32xf32, #raw>) -> tensor<32x128xf32, #fused> attributes {tt.function_type = "const_eval"} {
        %d = "ttnn.get_device"() : () -> !ttnn.device
        %0 = call @fuse(%gate, %up) {ttir.cpu_hoist_call} : (tensor<64x32xf32, #raw>, tensor<64x32xf32, #raw>) -> tensor<32x128xf32, #rows>
        %1 = "ttnn.to_layout"(%0) : (tensor<32x128xf32, #rows>) -> tensor<32x128xf32, #tiles>
        %2 = "ttnn.to_device"(%1, %d) : (tensor<32x128xf32, #tiles>, !ttnn.device) -> tensor<32x128xf32, #fused>
        return %2 : tensor<32x128xf32, #fused>
      }
      func.func private @trace(%x: tensor<32x32xf32, #x>, %w: tensor<32x128xf32, #fused>) -> tensor<32x64xf32, #half> attributes {tt.function_type = "trace_main"} {
        %0 = "ttnn.matmul"(%x, %w) : (tensor<32x32xf32, #x>, tensor<32x128xf32, #fused>) -> tensor<32x128xf32, #fused>
        %1 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 0 : i32], ends = [32 : i32, 64 : i32], step = [1 : i32, 1 : i32]}> : (tensor<32x128xf32, #fused>) -> tensor<32x64xf32, #half>
        %2 = "ttnn.slice_static"(%0) <{begins = [0 : i32, 64 : i32], ends = [32 : i32, 128 : i32], step = [1 : i32, 1 : i32]}> : (tensor<32x128xf32, #fused>) -> tensor<32x64xf32, #half>
        %3 = "ttnn.subtract"(%1, %2) : (tensor<32x64xf32, #half>, tensor<32x64xf32, #half>) -> tensor<32x64xf32, #half>
        return %3 : tensor<32x64xf32, #half>
      }
      func.func private @capture(%x: tensor<32x32xf32, #staged>, %w: tensor<32x128xf32, #fused>) -> (tensor<32x32xf32, #x>, tensor<32x128xf32, #fused>, tensor<32x64xf32, #half>) attributes {tt.function_type = "trace_run_and_capture"} {
        %d = "ttnn.get_device"() : () -> !ttnn.device
        %slot = "ttnn.empty"(%d) <{shape = #ttnn.shape<32x32>}> : (!ttnn.device) -> tensor<32x32xf32, #x>
        "ttnn.write_tensor"(%x, %slot) <{blocking = false, cq_id = 0 : ui32}> : (tensor<32x32xf32, #staged>, tensor<32x32xf32, #x>) -> ()
        %y = call @trace(%slot, %w) : (tensor<32x32xf32, #x>, tensor<32x128xf32, #fused>) -> tensor<32x64xf32, #half>
        return %slot, %w, %y : tensor<32x32xf32, #x>, tensor<32x128xf32, #fused>, tensor<32x64xf32, #half>
      }
      func.func private @execute() attributes {tt.function_type = "trace_execute"} {
        return
      }
      func.func @main(%x: tensor<32x32xf32, #staged>, %gate_weight: tensor<64x32xf32, #raw> {ttir.name = "gate_proj"}, %up_weight: tensor<64x32xf32, #raw> {ttir.name = "up_proj"}) -> tensor<32x64xf32, #half> attributes {tt.function_type = "forward_device"} {
        %d = "ttnn.get_device"() : () -> !ttnn.device
        %w = ttcore.load_cached(@fuse_weights, [%gate_weight, %up_weight]) : (tensor<64x32xf32, #raw>, tensor<64x32xf32, #raw>) -> tensor<32x128xf32, #fused>
        %y = "ttnn.capture_or_execute_trace"(%d, %x, %w) <{capture_callee = @capture, execute_callee = @execute}> : (!ttnn.device, tensor<32x32xf32, #staged>, tensor<32x128xf32, #fused>) -> tensor<32x64xf32, #half>
        return %y : tensor<32x64xf32, #half>
      }
      func.func private @fuse(tensor<64x32xf32, #raw>, tensor<64x32xf32, #raw>) -> tensor<32x128xf32, #rows>
    }
  }
  ttcore.cpu_module {
    builtin.module {
      func.func @fuse(%gate: tensor<64x32xf32>, %up: tensor<64x32xf32>) -> tensor<32x128xf32> {
        %0 = "ttir.permute"(%gate) <{permutation = array<i64: 1, 0>}> : (tensor<64x32xf32>) -> tensor<32x64xf32>
        %1 = "ttir.permute"(%up) <{permutation = array<i64: 1, 0>}> : (tensor<64x32xf32>) -> tensor<32x64xf32>
        %2 = "ttir.concat"(%0, %1) <{dim = 1 : si32}> : (tensor<32x64xf32>, tensor<32x64xf32>) -> tensor<32x128xf32>
        return %2 : tensor<32x128xf32>
      }
    }
  }
}
