// Ops, properties, attributes, fields and types that we don't know come back unchanged.
// RUN: grep -v '^//' %s > %t.mlir
// RUN: ttnn-opt %s | diff %t.mlir -
#dram = #ttnn.buffer_type<dram>
#map = affine_map<(d0) -> (d0 * 2)>
#layout = #ttnn.ttnn_layout<(d0) -> (0, d0), <1x1>, memref<1x8xf32, #dram>, <interleaved>, novel = true>
module {
  sdy.mesh @mesh = <["x"=2]>
  func.func @main(%x: tensor<8xf32, #layout>, %s: !ttnn.global_semaphore) -> tensor<8xf32, #layout> {
    %0 = "ttnn.fancy"(%x, %s) <{how = #ttnn<fancy quick>, map = #map}> : (tensor<8xf32, #layout>, !ttnn.global_semaphore) -> tensor<8xf32, #layout>
    %1 = "ttnn.softmax"(%0) <{compute_config = #ttnn.device_compute_kernel_config<turbo = <1, #dram>>, dimension = 0 : si32, novel}> {my.note = #my.number<1> : i32} : (tensor<8xf32, #layout>) -> tensor<8xf32, #layout>
    %2 = ttcore.barrier(%1) {why = "%1"} : (tensor<8xf32, #layout>) -> tensor<8xf32, #layout> loc("custom")
    %3 = "other.loop"(%2) ({
    ^bb0(%arg0: tensor<8xf32, #layout>):
      "other.yield"(%arg0, %x) : (tensor<8xf32, #layout>, tensor<8xf32, #layout>) -> ()
    }) {values = dense<"0x0000803F"> : tensor<1xf32>} : (tensor<8xf32, #layout>) -> tensor<8xf32, #layout>
    return %3 : tensor<8xf32, #layout>
  }
}
