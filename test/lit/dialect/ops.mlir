// An op of each family comes back unchanged, also by way of xDSL's own parser and printer.
// RUN: grep -v '^//' %s > %t.mlir
// RUN: ttnn-opt %s | diff %t.mlir -
// RUN: xdsl-opt %s | ttnn-opt | diff %t.mlir -
// RUN: xdsl-opt %s --print-op-generic | ttnn-opt | diff %t.mlir -
#dram = #ttnn.buffer_type<dram>
#ttnn_layout = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 128 + d1 * 128 + d2, d3), <1x1>, memref<4x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout1 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 512 + d1 * 32 + d2, d3), <1x1>, memref<512x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout2 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 32 + d1 * 32 + d2, d3), <1x1>, memref<1x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout3 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 1024 + d1 * 32 + d2, d3), <1x1>, memref<512x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout4 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 512 + d1 * 512 + d2, d3), <1x1>, memref<16x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout5 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 256 + d1 * 32 + d2, d3), <1x1>, memref<16x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout6 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 512 + d1 * 32 + d2, d3), <1x1>, memref<32x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout7 = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<1x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout8 = #ttnn.ttnn_layout<(d0) -> (0, d0), <1x1>, memref<1x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout9 = #ttnn.ttnn_layout<(d0, d1, d2) -> (d0 * 32 + d1, d2), <1x1>, memref<2x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout10 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 512 + d1 * 128 + d2, d3), <1x1>, memref<32x2x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
#ttnn_layout11 = #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 64 + d1 * 32 + d2, d3), <1x1>, memref<2x2x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
module {
  func.func @conv2d(%arg0: tensor<1x1x128x16xbf16, #ttnn_layout>, %arg1: tensor<32x16x3x3xbf16, #ttnn_layout1>, %arg2: !ttnn.device) {
    %0 = "ttnn.conv2d"(%arg0, %arg1, %arg2) <{batch_size = 2 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 16 : i32, input_height = 8 : i32, input_width = 8 : i32, kernel_size = array<i32: 3, 3>, out_channels = 32 : i32, padding = array<i32: 1, 1, 1, 1>, stride = array<i32: 2, 2>}> : (tensor<1x1x128x16xbf16, #ttnn_layout>, tensor<32x16x3x3xbf16, #ttnn_layout1>, !ttnn.device) -> tensor<1x1x32x32xbf16, #ttnn_layout2>
    return
  }
  func.func @conv_transpose2d(%arg0: tensor<1x1x128x16xbf16, #ttnn_layout>, %arg1: tensor<16x32x3x3xbf16, #ttnn_layout3>, %arg2: tensor<1x1x1x32xbf16, #ttnn_layout2>, %arg3: !ttnn.device) {
    %0 = "ttnn.conv_transpose2d"(%arg0, %arg1, %arg2, %arg3) <{batch_size = 2 : i32, dilation = array<i32: 1, 1>, groups = 1 : i32, in_channels = 16 : i32, input_height = 8 : i32, input_width = 8 : i32, kernel_size = array<i32: 3, 3>, out_channels = 32 : i32, output_padding = array<i32: 1, 1>, padding = array<i32: 1, 1, 1, 1>, stride = array<i32: 2, 2>}> : (tensor<1x1x128x16xbf16, #ttnn_layout>, tensor<16x32x3x3xbf16, #ttnn_layout3>, tensor<1x1x1x32xbf16, #ttnn_layout2>, !ttnn.device) -> tensor<1x1x512x32xbf16, #ttnn_layout4>
    return
  }
  func.func @avg_pool2d(%arg0: tensor<1x1x128x16xbf16, #ttnn_layout>) {
    %0 = "ttnn.avg_pool2d"(%arg0) <{batch_size = 2 : si32, ceil_mode = true, channels = 16 : si32, dilation = array<i32: 1, 1>, input_height = 8 : si32, input_width = 8 : si32, kernel_size = array<i32: 3, 3>, padding = array<i32: 0, 0>, stride = array<i32: 2, 2>}> : (tensor<1x1x128x16xbf16, #ttnn_layout>) -> tensor<1x1x32x16xbf16, #ttnn_layout2>
    return
  }
  func.func @upsample(%arg0: tensor<2x8x8x16xbf16, #ttnn_layout5>) {
    %0 = "ttnn.upsample"(%arg0) <{mode = "nearest", scale_factor = 2 : si32}> : (tensor<2x8x8x16xbf16, #ttnn_layout5>) -> tensor<2x16x16x16xbf16, #ttnn_layout6>
    return
  }
  func.func @linear(%arg0: tensor<4x8xbf16, #ttnn_layout7>, %arg1: tensor<8x16xbf16, #ttnn_layout7>, %arg2: tensor<16xbf16, #ttnn_layout8>) {
    %0 = "ttnn.linear"(%arg0, %arg1, %arg2) <{activation = "silu"}> : (tensor<4x8xbf16, #ttnn_layout7>, tensor<8x16xbf16, #ttnn_layout7>, tensor<16xbf16, #ttnn_layout8>) -> tensor<4x16xbf16, #ttnn_layout7>
    return
  }
  func.func @add(%arg0: tensor<2x1x8xbf16, #ttnn_layout9>, %arg1: tensor<4x8xbf16, #ttnn_layout7>) {
    %0 = "ttnn.add"(%arg0, %arg1) : (tensor<2x1x8xbf16, #ttnn_layout9>, tensor<4x8xbf16, #ttnn_layout7>) -> tensor<2x4x8xbf16, #ttnn_layout9>
    return
  }
  func.func @mean(%arg0: tensor<2x4x8xbf16, #ttnn_layout9>) {
    %0 = "ttnn.mean"(%arg0) <{dim_arg = [-1 : i32, 1 : i32], keep_dim = true}> : (tensor<2x4x8xbf16, #ttnn_layout9>) -> tensor<2x1x1xbf16, #ttnn_layout9>
    return
  }
  func.func @layer_norm(%arg0: tensor<4x8xbf16, #ttnn_layout7>, %arg1: tensor<8xbf16, #ttnn_layout8>, %arg2: tensor<8xbf16, #ttnn_layout8>) {
    %0 = "ttnn.layer_norm"(%arg0, %arg1, %arg2) : (tensor<4x8xbf16, #ttnn_layout7>, tensor<8xbf16, #ttnn_layout8>, tensor<8xbf16, #ttnn_layout8>) -> tensor<4x8xbf16, #ttnn_layout7>
    return
  }
  func.func @concat(%arg0: tensor<4x8xbf16, #ttnn_layout7>, %arg1: tensor<4x2xbf16, #ttnn_layout7>, %arg2: tensor<4x1xbf16, #ttnn_layout7>) {
    %0 = "ttnn.concat"(%arg0, %arg1, %arg2) <{dim = -1 : si32}> : (tensor<4x8xbf16, #ttnn_layout7>, tensor<4x2xbf16, #ttnn_layout7>, tensor<4x1xbf16, #ttnn_layout7>) -> tensor<4x11xbf16, #ttnn_layout7>
    return
  }
  func.func @slice_static(%arg0: tensor<4x8xbf16, #ttnn_layout7>) {
    %0 = "ttnn.slice_static"(%arg0) <{begins = [0 : i32, 1 : i32], ends = [4 : i32, 8 : i32], step = [1 : i32, 2 : i32]}> : (tensor<4x8xbf16, #ttnn_layout7>) -> tensor<4x4xbf16, #ttnn_layout7>
    return
  }
  func.func @paged_update_cache(%arg0: tensor<2x4x128x64xbf16, #ttnn_layout10>, %arg1: tensor<1x2x4x64xbf16, #ttnn_layout11>, %arg2: tensor<2xbf16, #ttnn_layout8>, %arg3: tensor<2x1xbf16, #ttnn_layout7>) {
    "ttnn.paged_update_cache"(%arg0, %arg1, %arg2, %arg3) <{share_cache = false}> : (tensor<2x4x128x64xbf16, #ttnn_layout10>, tensor<1x2x4x64xbf16, #ttnn_layout11>, tensor<2xbf16, #ttnn_layout8>, tensor<2x1xbf16, #ttnn_layout7>) -> ()
    return
  }
  func.func @all_gather(%arg0: tensor<4x8xbf16, #ttnn_layout7>) {
    %0 = "ttnn.all_gather"(%arg0) <{all_gather_dim = 0 : si32, cluster_axis = 1 : ui32}> : (tensor<4x8xbf16, #ttnn_layout7>) -> tensor<8x8xbf16, #ttnn_layout7>
    return
  }
}
