// xDSL's printer rebuilds each attribute from its decoded fields, so this shows that none is lost.
// RUN: xdsl-opt %s | filecheck %s
// RUN: ttnn-opt %s | xdsl-opt | filecheck %s

#l1 = #ttnn.buffer_type<l1>
#rows = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1>, memref<1x2x!ttcore.tile<32x32, bfp_bf8>, #l1>, <height_sharded>, core_ranges = <[#ttnn.core_range<(3,1), (4,1)>]>>
#oldest = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x2, (d0, d1) -> (0, d1 floordiv 8, d1 mod 8)>, mesh = <"m">, memref<2x1x!tt.tile<32x32, f32>, #l1>, <width_sharded>, novel = 1>
#host = #ttnn.ttnn_layout<() -> (0, 0), <1x1>, memref<1x1xui16, #ttnn.buffer_type<system_memory>>>
#memory = #ttnn.memory_config<#l1, <block_sharded>, #ttnn.shard_spec<<[#ttnn.core_range<(0,0), (1,1)>]>, <32x64>, <row_major>>>
#conv = #ttnn.conv2d_config<weights_dtype = bf16, activation = <op_type = leaky_relu, params = [0.25 : f32]>, novel = <1, 2>, shard_layout = block_sharded, core_grid = <[#ttnn.core_range<(0,0), (3,3)>]>>
#slices = #ttnn.conv2d_slice_config<dram_width, 4>
#matmul = #ttnn.matmul_multi_core_reuse_multi_cast_1d_program_config<compute_with_storage_grid_size = #ttnn.core_coord<8, 2>, in0_block_w = 2, per_core_m = 1, per_core_n = 4, fused_activation = #ttnn.unary_with_param<op_type = gelu>, hop_cores = #ttnn.core_range_set<>>
#sdpa = #ttnn.sdpa_program_config<compute_with_storage_grid_size = <8, 8>, q_chunk_size = 32, k_chunk_size = 64>
#system = #ttcore.system_desc<[{role = host}], [{arch = <blackhole>, grid = 10x11, l1_size = 1572864, num_dram_channels = 8, dram_channel_size = 4278190080, novel = {a = [ 1x2] b = 3}}], [0], [1 : i32], [ 0x0x0x0]>
#meshes = #ttcore.meshes<[<"mesh" = 2x4>]>
#offset = #ttnn<mesh_offset 0x0>

module attributes {ttcore.system_desc = #system} {
  // CHECK: novel = {a = [ 1x2] b = 3}}], [0], [1 : i32], [ 0x0x0x0]>
  func.func @layouts(%a: tensor<64x64x!ttcore.tile<32x32, bfp_bf8>, #rows>, %b: tensor<64x64xf32, #oldest>, %c: tensor<ui16, #host>) {
    // CHECK: bfp_bf8>, #ttnn.buffer_type<l1>>, <height_sharded>, core_ranges = <[#ttnn.core_range<(3,1), (4,1)>]>>>
    // CHECK-SAME: d1 mod 8)>, mesh = <"m">, memref<2x1x!tt.tile<32x32, f32>, #ttnn.buffer_type<l1>>, <width_sharded>, novel = 1>>
    // CHECK-SAME: <() -> (0, 0), <1x1>, memref<1x1xui16, #ttnn.buffer_type<system_memory>>>>
    "ttnn.deallocate"(%a) : (tensor<64x64x!ttcore.tile<32x32, bfp_bf8>, #rows>) -> ()
    "ttnn.deallocate"(%b) : (tensor<64x64xf32, #oldest>) -> ()
    "ttnn.deallocate"(%c) : (tensor<ui16, #host>) -> ()
    return
  }
  func.func private @configs() attributes {a = #memory, b = #conv, c = #slices, d = #matmul, e = #sdpa, f = #meshes, g = #offset}
  // CHECK: a = #ttnn.memory_config<#ttnn.buffer_type<l1>, <block_sharded>, #ttnn.shard_spec<<[#ttnn.core_range<(0,0), (1,1)>]>, <32x64>, <row_major>>>
  // CHECK-SAME: activation = <op_type = leaky_relu, params = [2.500000e-01 : f32]>, novel = <1, 2>, shard_layout = block_sharded, core_grid = <[#ttnn.core_range<(0,0), (3,3)>]>>
  // CHECK-SAME: #ttnn.conv2d_slice_config<dram_width, 4>
  // CHECK-SAME: per_core_n = 4, fused_activation = #ttnn.unary_with_param<op_type = gelu>, hop_cores = #ttnn.core_range_set<>>
  // CHECK-SAME: #ttnn.sdpa_program_config<compute_with_storage_grid_size = <8, 8>, q_chunk_size = 32, k_chunk_size = 64>
  // CHECK-SAME: #ttcore.meshes<[<"mesh" = 2x4>]>
  // CHECK-SAME: #ttnn<mesh_offset 0x0>
}
