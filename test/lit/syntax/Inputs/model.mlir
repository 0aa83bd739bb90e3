#dram = #ttnn.buffer_type<dram>
#l1 = #ttnn.buffer_type<l1>
#loc = loc(unknown)
#loc1 = loc("x")
#system_desc = #ttcore.system_desc<[{role = host, target_triple = "x86_64-pc-linux"}], [{arch = <wormhole_b0>, grid = 8x8, l1_size = 1499136, num_dram_channels = 12, dram_channel_size = 1073741824, l1_unreserved_base = 100000, supported_tile_sizes = [ 16x16,  32x32]}], [0], [1 : i32], [ 0x0x0x0]>
#ttnn_layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout1 = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1, (d0, d1) -> (0, d0 floordiv 8, d0 mod 8)>, memref<1x2x!ttcore.tile<32x32, bf16>, #l1>, <height_sharded>>
module @tiny attributes {front.end = [], ttcore.meshes = #ttcore.meshes<[<"mesh" = 1x1>]>} {
  ttcore.device_module {
    builtin.module @tiny attributes {ttcore.system_desc = #system_desc} {
      ttcore.device @default_device = <workerGrid = #ttcore.grid<8x8, (d0, d1) -> (0, d0, d1)>, meshShape = 1x1, chipIds = [0]> loc(#loc)
      func.func private @main_const_eval_0() -> tensor<64x64xbf16, #ttnn_layout> attributes {const_eval} {
        %0 = "ttnn.get_device"() <{mesh_offset = #ttnn<mesh_offset 0x0>, mesh_shape = #ttnn<mesh_shape 1x1>}> : () -> !ttnn.device loc(#loc)
        %1 = "ttnn.constant"(%0) <{value = dense_resource<blob> : tensor<64x64xbf16>}> : (!ttnn.device) -> tensor<64x64xbf16, #ttnn_layout> loc(#loc2)
        %2 = call @on_host(%1) {ttir.cpu_hoist_call} : (tensor<64x64xbf16, #ttnn_layout>) -> tensor<64x64xbf16, #ttnn_layout> loc(#loc)
        return %2 : tensor<64x64xbf16, #ttnn_layout> loc(#loc)
      } loc(#loc)
      func.func @main(%arg0: tensor<64x64xbf16, #ttnn_layout> {ttcore.argument_type = #ttcore.argument_type<input>, ttir.name = "x"} loc("x")) -> (tensor<64x64xbf16, #ttnn_layout> {ttcore.local_shape = #ttcore<local_shape local_shape = tensor<64x64xbf16>>}) {
        %0 = ttcore.load_cached(@main_const_eval_0, []) : () -> tensor<64x64xbf16, #ttnn_layout> loc(#loc)
        %1 = "ttnn.matmul"(%arg0, %0) <{compute_config = #ttnn.device_compute_kernel_config<math_fidelity = hifi4, fp32_dest_acc_en = true>, transpose_a = false, transpose_b = true}> : (tensor<64x64xbf16, #ttnn_layout>, tensor<64x64xbf16, #ttnn_layout>) -> tensor<64x64xbf16, #ttnn_layout> loc(#loc5)
        %2 = "ttnn.to_memory_config"(%1) <{memory_config = #ttnn.memory_config<#l1, <height_sharded>, #ttnn.shard_spec<<[#ttnn.core_range<(0,0), (1,0)>]>, <32x64>, <row_major>>>}> : (tensor<64x64xbf16, #ttnn_layout>) -> tensor<64x64xbf16, #ttnn_layout1> loc(#loc6)
        "ttnn.deallocate"(%1) <{force = false}> : (tensor<64x64xbf16, #ttnn_layout>) -> () loc(#loc)
        %3 = "ttnn.clamp_scalar"(%2) <{max = 0x7F800000 : f32, min = 9.99999974E-6 : f32}> : (tensor<64x64xbf16, #ttnn_layout1>) -> tensor<64x64xbf16, #ttnn_layout> loc(#loc7)
        "ttnn.deallocate"(%2) <{force = false}> : (tensor<64x64xbf16, #ttnn_layout1>) -> () loc(#loc)
        %values, %indices = "ttnn.sort"(%3) : (tensor<64x64xbf16, #ttnn_layout>) -> (tensor<64x64xbf16, #ttnn_layout>, tensor<64x64xbf16, #ttnn_layout>) loc(#loc8)
        %4:2 = "ttnn.mystery"(%values, %indices) <{mode = #ttnn.novelty<fast, #l1>}> {note = "a // b }"} : (tensor<64x64xbf16, #ttnn_layout>, tensor<64x64xbf16, #ttnn_layout>) -> (tensor<64x64xbf16, #ttnn_layout>, tensor<64x64xbf16, #ttnn_layout>) loc(#loc1)
        return %4#1 : tensor<64x64xbf16, #ttnn_layout> loc(#loc)
      } loc(#loc)
      func.func private @on_host(tensor<64x64xbf16, #ttnn_layout> {bufferization.access = "read"}) -> tensor<64x64xbf16, #ttnn_layout> loc(#loc)
    } loc(#loc)
  } loc(#loc)
  ttcore.cpu_module {
    builtin.module {
      llvm.func @on_host(%arg0: !llvm.ptr) {
        %0 = llvm.mlir.constant(1 : index) : i64 loc(#loc3)
        llvm.br ^bb1(%0 : i64)
      ^bb1(%1: i64):  // pred: ^bb0
        llvm.return
      } loc(#loc)
    } loc(#loc)
  } loc(#loc)
} loc(#loc)
#loc2 = loc("weights")
#loc3 = loc("model.py":12:4)
#loc4 = loc("dense_1"(#loc3))
#loc5 = loc(callsite(#loc4 at #loc3))
#loc6 = loc(fused<"why">[#loc3, #loc4])
#loc7 = loc("gr\C3\B6\C3\9Fe")
#loc8 = loc("model.py":14:4 to :30)

{-#
  dialect_resources: {
    builtin: {
      blob: "0x04000000803F"
    }
  }
#-}
