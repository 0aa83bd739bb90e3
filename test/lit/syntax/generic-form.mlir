// What --mlir-print-op-generic prints is written in the usual form, an op to a line.
// RUN: ttnn-opt %s | filecheck %s

// CHECK:      #dram = #ttnn.buffer_type<dram>
// CHECK:      module @net {
// CHECK-NEXT:   ttcore.device_module {
// CHECK-NEXT:     builtin.module {
// CHECK-NEXT:       ttcore.device @chip = <workerGrid = #ttcore.grid<8x8>, meshShape = 1x1, chipIds = [0]>
// CHECK-NEXT:       func.func private @weights() -> tensor<8xf32, #layout>
// CHECK-NEXT:       func.func @main(%arg0: tensor<8xf32, #layout> {ttir.name = "x"} loc("x")) -> tensor<8xf32, #layout> {
// CHECK-NEXT:         %0 = ttcore.load_cached(@weights, []) : () -> tensor<8xf32, #layout>
// CHECK-NEXT:         %1 = call @weights() : () -> tensor<8xf32, #layout>
// CHECK-NEXT:         %2 = "ttnn.add"(%arg0, %0) : (tensor<8xf32, #layout>, tensor<8xf32, #layout>) -> tensor<8xf32, #layout> loc(#loc)
// CHECK-NEXT:         return %2 : tensor<8xf32, #layout>
// CHECK:      #loc = loc("sum")

#dram = #ttnn.buffer_type<dram>
#layout = #ttnn.ttnn_layout<(d0) -> (0, d0), <1x1>, memref<1x8xf32, #dram>, <interleaved>>
"builtin.module"() <{sym_name = "net"}> ({
  "ttcore.device_module"() ({
    "builtin.module"() ({
      "ttcore.device"() <{device_attr = #ttcore.device<workerGrid = #ttcore.grid<8x8>, meshShape = 1x1, chipIds = [0]>, sym_name = "chip"}> : () -> ()
      "func.func"() <{function_type = () -> tensor<8xf32, #layout>, sym_name = "weights", sym_visibility = "private"}> ({
      }) : () -> ()
      "func.func"() <{arg_attrs = [{ttir.name = "x"}], function_type = (tensor<8xf32, #layout>) -> tensor<8xf32, #layout>, sym_name = "main"}> ({
      ^bb0(%arg0: tensor<8xf32, #layout> loc("x")):
        %0 = "ttcore.load_cached"() <{callee = @weights}> : () -> tensor<8xf32, #layout>
        %1 = "func.call"() <{callee = @weights}> : () -> tensor<8xf32, #layout>
        %2 = "ttnn.add"(%arg0,
                        %0)
          : (tensor<8xf32, #layout>, tensor<8xf32, #layout>)
          -> tensor<8xf32, #layout> loc(#loc)
        "func.return"(%2) : (tensor<8xf32, #layout>) -> ()
      }) : () -> ()
    }) : () -> ()
  }) : () -> ()
}) : () -> ()
#loc = loc("sum")
