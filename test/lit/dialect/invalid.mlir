// RUN: ttnn-opt %s --split-input-file --verify-diagnostics

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>
func.func @f(%x: tensor<64x64xbf16, #layout>) {
  // expected-error @+1 {{result has shape 64x32, expected 64x64}}
  %0 = "ttnn.relu"(%x) : (tensor<64x64xbf16, #layout>) -> tensor<64x32xbf16, #layout>
  return
}

// -----

// expected-error @+1 {{its grid has 2 shards, but its core ranges hold 3 cores}}
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1>, memref<1x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <height_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (2,0)>]>>
func.func @f(%x: tensor<64x64xbf16, #layout>) {
  %0 = "ttnn.relu"(%x) : (tensor<64x64xbf16, #layout>) -> tensor<64x64xbf16, #layout>
  return
}

// -----

// expected-error @+1 {{a tensor in system memory cannot be sharded}}
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1>, memref<1x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<system_memory>>, <height_sharded>>
func.func @f(%x: tensor<64x64xbf16, #layout>) {
  %0 = "ttnn.relu"(%x) : (tensor<64x64xbf16, #layout>) -> tensor<64x64xbf16, #layout>
  return
}

// -----

// expected-error @+1 {{found 'diagonal'}}
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <diagonal>>
func.func @f(%x: tensor<64x64xbf16, #layout>) {
  %0 = "ttnn.relu"(%x) : (tensor<64x64xbf16, #layout>) -> tensor<64x64xbf16, #layout>
  return
}

// -----

#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>
func.func @f(%x: tensor<64x64xbf16, #layout>) {
  // expected-error @+1 {{'memory_config' says l1, but the result's layout says dram}}
  %0 = "ttnn.relu"(%x) <{memory_config = #ttnn.memory_config<#ttnn.buffer_type<l1>, <interleaved>>}> : (tensor<64x64xbf16, #layout>) -> tensor<64x64xbf16, #layout>
  return
}

// -----

func.func @f() -> i32 {
  // expected-error @+1 {{has 0 returned values, but the signature has 1}}
  return
}
