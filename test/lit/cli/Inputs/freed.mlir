#dram = #ttnn.buffer_type<dram>
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
func.func @main(%x: tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout> {
  %0 = "ttnn.relu"(%x) : (tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout>
  "ttnn.deallocate"(%0) <{force = false}> : (tensor<2048x512xbf16, #layout>) -> ()
  %1 = "ttnn.exp"(%0) : (tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout>
  return %1 : tensor<2048x512xbf16, #layout>
}
