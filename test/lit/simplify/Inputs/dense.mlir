func.func @main(%x: tensor<64x64xbf16>, %w: tensor<64x32xbf16> {ttir.name = "fc.weight"}, %s: tensor<1x32xbf16>) -> tensor<64x32xbf16> {
  %0 = "ttnn.matmul"(%x, %w) : (tensor<64x64xbf16>, tensor<64x32xbf16>) -> tensor<64x32xbf16> loc("fc")
  %1 = "ttnn.exp"(%s) : (tensor<1x32xbf16>) -> tensor<1x32xbf16> loc("factor")
  %2 = "ttnn.multiply"(%0, %1) : (tensor<64x32xbf16>, tensor<1x32xbf16>) -> tensor<64x32xbf16> loc("scale")
  %3 = "ttnn.tanh"(%2) : (tensor<64x32xbf16>) -> tensor<64x32xbf16> loc("out")
  return %3 : tensor<64x32xbf16>
}
