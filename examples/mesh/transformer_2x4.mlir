// A decoder block, data-parallel by tensor-parallel. Only the signature is annotated.
// It needs two all-reduces along "model": after attention, and after the MLP.
#dram = #ttnn.buffer_type<dram>
#system_desc = #ttcore.system_desc<[{role = host, target_triple = "x86_64-pc-linux"}], [{arch = <wormhole_b0>, grid = 8x8, coord_translation_offsets = 18x18, l1_size = 1499136, num_dram_channels = 12, dram_channel_size = 1073741824, noc_l1_address_align_bytes = 16, pcie_address_align_bytes = 32, noc_dram_address_align_bytes = 32, l1_unreserved_base = 105536, erisc_l1_unreserved_base = 98304, dram_unreserved_base = 1048640, dram_unreserved_end = 1073741824, supported_data_types = [<f32>, <f16>, <bf16>, <bfp_f8>, <bfp_bf8>, <bfp_f4>, <bfp_bf4>, <bfp_f2>, <bfp_bf2>, <u32>, <u16>, <u8>, <si32>], supported_tile_sizes = [ 4x16,  16x16,  32x16,  4x32,  16x32,  32x32], dst_physical_size_tiles = 16, num_cbs = 64, num_compute_threads = 1, num_datamovement_threads = 2, dram_grid = 1x12, dram_bank_to_logical_worker_noc0 = [(0, 0), (0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (0, 6), (0, 7), (1, 0), (1, 1), (1, 2), (1, 3)], dram_bank_to_logical_worker_noc1 = [(0, 0), (0, 1), (0, 2), (0, 3), (0, 4), (0, 5), (0, 6), (0, 7), (1, 0), (1, 1), (1, 2), (1, 3)]}], [0], [1 : i32], [ 0x0x0x0]>
#ttnn_layout = #ttnn.ttnn_layout<(d0, d1, d2) -> (d0 * 64 + d1, d2), <1x1>, memref<4x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout1 = #ttnn.ttnn_layout<(d0) -> (0, d0), <1x1>, memref<1x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout2 = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<16x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout3 = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<16x64x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout4 = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout5 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 2048 + d1 * 32 + d2, d3), <1x1>, memref<128x2x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout6 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 512 + d1 * 64 + d2, d3), <1x1>, memref<32x2x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout7 = #ttnn.ttnn_layout<(d0, d1, d2) -> (d0 * 64 + d1, d2), <1x1>, memref<4x64x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
module attributes {ttcore.system_desc = #system_desc} {
  ttcore.device @default_device = <workerGrid = #ttcore.grid<8x8, virt_to_physical_map = (d0, d1) -> (0, d0, d1), physical_to_virt_map = (d0, d1, d2) -> (d1, d2)>, dramGrid = #ttcore.grid<1x12>, l1Map = (d0, d1, d2)[s0] -> (0, d0, d1, d2 + s0), dramMap = (d0, d1, d2)[s0, s1, s2, s3, s4, s5, s6] -> (0, 0, (((d0 * s1) * (s2 * (s3 * s6)) + d1 * (s2 * (s3 * s6)) + d2) floordiv s4) mod 12, ((((d0 * s1) * (s2 * (s3 * s6)) + d1 * (s2 * (s3 * s6)) + d2) floordiv s4) floordiv 12) * s4 + ((d0 * s1) * (s2 * (s3 * s6)) + d1 * (s2 * (s3 * s6)) + d2) mod s4 + s5), meshShape = 1x1, chipIds = [0]>
  ttmesh.mesh @mesh = <["data"=2, "model"=4]>
  func.func @main(%arg0: tensor<2x64x512xbf16, #ttnn_layout> {ttcore.argument_type = #ttcore.argument_type<input>, ttir.name = "tokens", ttmesh.sharding = #ttmesh.sharding<@mesh, [{"data"}, {}, {}]>}, %arg1: tensor<512xbf16, #ttnn_layout1> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "attention.norm.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{}]>}, %arg2: tensor<512x512xbf16, #ttnn_layout2> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "attention.q.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{}, {"model"}]>}, %arg3: tensor<512x512xbf16, #ttnn_layout2> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "attention.k.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{}, {"model"}]>}, %arg4: tensor<512x512xbf16, #ttnn_layout2> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "attention.v.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{}, {"model"}]>}, %arg5: tensor<512x512xbf16, #ttnn_layout2> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "attention.out.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{"model"}, {}]>}, %arg6: tensor<512xbf16, #ttnn_layout1> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "mlp.norm.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{}]>}, %arg7: tensor<512x2048xbf16, #ttnn_layout3> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "mlp.gate.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{}, {"model"}]>}, %arg8: tensor<512x2048xbf16, #ttnn_layout3> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "mlp.up.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{}, {"model"}]>}, %arg9: tensor<2048x512xbf16, #ttnn_layout4> {ttcore.argument_type = #ttcore.argument_type<parameter>, ttir.name = "mlp.down.weight", ttmesh.sharding = #ttmesh.sharding<@mesh, [{"model"}, {}]>}) -> (tensor<2x64x512xbf16, #ttnn_layout> {ttmesh.sharding = #ttmesh.sharding<@mesh, [{"data"}, {}, {}]>}) attributes {tt.function_type = "forward_device"} {
    %0 = "ttnn.rms_norm"(%arg0, %arg1) <{epsilon = 1.000000e-06 : f32, operandSegmentSizes = array<i32: 1, 1, 0>}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512xbf16, #ttnn_layout1>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("attention.norm")
    %1 = "ttnn.matmul"(%0, %arg2) <{transpose_a = false, transpose_b = false}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512x512xbf16, #ttnn_layout2>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("attention.q")
    %2 = "ttnn.reshape"(%1) <{shape = [2 : i32, 64 : i32, 8 : i32, 64 : i32]}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> tensor<2x64x8x64xbf16, #ttnn_layout5> loc("attention.q.heads")
    "ttnn.deallocate"(%1) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    %3 = "ttnn.permute"(%2) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<2x64x8x64xbf16, #ttnn_layout5>) -> tensor<2x8x64x64xbf16, #ttnn_layout6> loc("attention.q.permute")
    "ttnn.deallocate"(%2) <{force = false}> : (tensor<2x64x8x64xbf16, #ttnn_layout5>) -> ()
    %4 = "ttnn.matmul"(%0, %arg3) <{transpose_a = false, transpose_b = false}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512x512xbf16, #ttnn_layout2>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("attention.k")
    %5 = "ttnn.reshape"(%4) <{shape = [2 : i32, 64 : i32, 8 : i32, 64 : i32]}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> tensor<2x64x8x64xbf16, #ttnn_layout5> loc("attention.k.heads")
    "ttnn.deallocate"(%4) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    %6 = "ttnn.permute"(%5) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<2x64x8x64xbf16, #ttnn_layout5>) -> tensor<2x8x64x64xbf16, #ttnn_layout6> loc("attention.k.permute")
    "ttnn.deallocate"(%5) <{force = false}> : (tensor<2x64x8x64xbf16, #ttnn_layout5>) -> ()
    %7 = "ttnn.matmul"(%0, %arg4) <{transpose_a = false, transpose_b = false}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512x512xbf16, #ttnn_layout2>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("attention.v")
    "ttnn.deallocate"(%0) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    %8 = "ttnn.reshape"(%7) <{shape = [2 : i32, 64 : i32, 8 : i32, 64 : i32]}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> tensor<2x64x8x64xbf16, #ttnn_layout5> loc("attention.v.heads")
    "ttnn.deallocate"(%7) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    %9 = "ttnn.permute"(%8) <{permutation = array<i64: 0, 2, 1, 3>}> : (tensor<2x64x8x64xbf16, #ttnn_layout5>) -> tensor<2x8x64x64xbf16, #ttnn_layout6> loc("attention.v.permute")
    "ttnn.deallocate"(%8) <{force = false}> : (tensor<2x64x8x64xbf16, #ttnn_layout5>) -> ()
    %10 = "ttnn.scaled_dot_product_attention"(%3, %6, %9) <{is_causal = true, operandSegmentSizes = array<i32: 1, 1, 1, 0, 0>}> : (tensor<2x8x64x64xbf16, #ttnn_layout6>, tensor<2x8x64x64xbf16, #ttnn_layout6>, tensor<2x8x64x64xbf16, #ttnn_layout6>) -> tensor<2x8x64x64xbf16, #ttnn_layout6> loc("attention.scores")
    "ttnn.deallocate"(%3) <{force = false}> : (tensor<2x8x64x64xbf16, #ttnn_layout6>) -> ()
    "ttnn.deallocate"(%6) <{force = false}> : (tensor<2x8x64x64xbf16, #ttnn_layout6>) -> ()
    "ttnn.deallocate"(%9) <{force = false}> : (tensor<2x8x64x64xbf16, #ttnn_layout6>) -> ()
    %11 = "ttnn.concatenate_heads"(%10) : (tensor<2x8x64x64xbf16, #ttnn_layout6>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("attention.join")
    "ttnn.deallocate"(%10) <{force = false}> : (tensor<2x8x64x64xbf16, #ttnn_layout6>) -> ()
    %12 = "ttnn.matmul"(%11, %arg5) <{transpose_a = false, transpose_b = false}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512x512xbf16, #ttnn_layout2>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("attention.out")
    "ttnn.deallocate"(%11) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    %13 = "ttnn.add"(%arg0, %12) : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<2x64x512xbf16, #ttnn_layout>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("attention.add")
    "ttnn.deallocate"(%12) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    %14 = "ttnn.rms_norm"(%13, %arg6) <{epsilon = 1.000000e-06 : f32, operandSegmentSizes = array<i32: 1, 1, 0>}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512xbf16, #ttnn_layout1>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("mlp.norm")
    %15 = "ttnn.matmul"(%14, %arg7) <{transpose_a = false, transpose_b = false}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512x2048xbf16, #ttnn_layout3>) -> tensor<2x64x2048xbf16, #ttnn_layout7> loc("mlp.gate")
    %16 = "ttnn.silu"(%15) : (tensor<2x64x2048xbf16, #ttnn_layout7>) -> tensor<2x64x2048xbf16, #ttnn_layout7> loc("mlp.silu")
    "ttnn.deallocate"(%15) <{force = false}> : (tensor<2x64x2048xbf16, #ttnn_layout7>) -> ()
    %17 = "ttnn.matmul"(%14, %arg8) <{transpose_a = false, transpose_b = false}> : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<512x2048xbf16, #ttnn_layout3>) -> tensor<2x64x2048xbf16, #ttnn_layout7> loc("mlp.up")
    "ttnn.deallocate"(%14) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    %18 = "ttnn.multiply"(%16, %17) : (tensor<2x64x2048xbf16, #ttnn_layout7>, tensor<2x64x2048xbf16, #ttnn_layout7>) -> tensor<2x64x2048xbf16, #ttnn_layout7> loc("mlp.gated")
    "ttnn.deallocate"(%16) <{force = false}> : (tensor<2x64x2048xbf16, #ttnn_layout7>) -> ()
    "ttnn.deallocate"(%17) <{force = false}> : (tensor<2x64x2048xbf16, #ttnn_layout7>) -> ()
    %19 = "ttnn.matmul"(%18, %arg9) <{transpose_a = false, transpose_b = false}> : (tensor<2x64x2048xbf16, #ttnn_layout7>, tensor<2048x512xbf16, #ttnn_layout4>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("mlp.down")
    "ttnn.deallocate"(%18) <{force = false}> : (tensor<2x64x2048xbf16, #ttnn_layout7>) -> ()
    %20 = "ttnn.add"(%13, %19) : (tensor<2x64x512xbf16, #ttnn_layout>, tensor<2x64x512xbf16, #ttnn_layout>) -> tensor<2x64x512xbf16, #ttnn_layout> loc("mlp.add")
    "ttnn.deallocate"(%13) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    "ttnn.deallocate"(%19) <{force = false}> : (tensor<2x64x512xbf16, #ttnn_layout>) -> ()
    return %20 : tensor<2x64x512xbf16, #ttnn_layout>
  }
}
