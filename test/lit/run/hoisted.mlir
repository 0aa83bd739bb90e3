// A const-eval function calls TTIR on the host, where tensors have no layout and more types.
// RUN: ttnn-run %s | filecheck %s
// CHECK: result0: 4 [10.0, 20.0, -30.0, -40.0]

#host = #ttnn.ttnn_layout<(d0) -> (0, d0), <1x1>, memref<1x4xf32, #ttnn.buffer_type<system_memory>>>
#dram = #ttnn.ttnn_layout<(d0) -> (0, d0), <1x1>, memref<1x4xf32, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  ttcore.device_module {
    builtin.module {
      func.func private @table() -> tensor<4xf32, #dram> attributes {const_eval} {
        %0 = "ttnn.get_device"() : () -> !ttnn.device
        %1 = "ttnn.constant"() <{value = dense<[10.0, 20.0, 30.0, 40.0]> : tensor<4xf32>}> : () -> tensor<4xf32, #host>
        %2 = call @flip(%1) {ttir.cpu_hoist_call} : (tensor<4xf32, #host>) -> tensor<4xf32, #host>
        %3 = "ttnn.to_device"(%2, %0) : (tensor<4xf32, #host>, !ttnn.device) -> tensor<4xf32, #dram>
        return %3 : tensor<4xf32, #dram>
      }
      func.func @main() -> tensor<4xf32, #dram> {
        %0 = ttcore.load_cached(@table, []) : () -> tensor<4xf32, #dram>
        return %0 : tensor<4xf32, #dram>
      }
      func.func private @flip(tensor<4xf32, #host>) -> tensor<4xf32, #host>
    }
  }
  ttcore.cpu_module {
    builtin.module {
      func.func @flip(%arg0: tensor<4xf32>) -> tensor<4xf32> {
        %0 = "ttir.arange"() <{arange_dimension = 0 : i64, end = 4 : si64, start = 0 : si64, step = 1 : si64}> : () -> tensor<4xi64>
        %1 = "ttir.constant"() <{value = dense<2> : tensor<4xi64>}> : () -> tensor<4xi64>
        %2 = "ttir.lt"(%0, %1) : (tensor<4xi64>, tensor<4xi64>) -> tensor<4xi1>
        %3 = "ttir.neg"(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
        %4 = "ttir.where"(%2, %arg0, %3) : (tensor<4xi1>, tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
        return %4 : tensor<4xf32>
      }
    }
  }
}
