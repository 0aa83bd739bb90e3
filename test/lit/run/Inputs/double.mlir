#dram = #ttnn.buffer_type<dram>
#row = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<1x1x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
module {
  func.func @main(%arg0: tensor<1x4xbf16, #row>) -> tensor<1x4xbf16, #row> {
    %0 = "ttnn.add"(%arg0, %arg0) : (tensor<1x4xbf16, #row>, tensor<1x4xbf16, #row>) -> tensor<1x4xbf16, #row>
    %1 = "ttnn.sqrt"(%0) : (tensor<1x4xbf16, #row>) -> tensor<1x4xbf16, #row>
    "ttnn.deallocate"(%0) <{force = false}> : (tensor<1x4xbf16, #row>) -> ()
    return %1 : tensor<1x4xbf16, #row>
  }
}
