// The ops with a form of their own, under xDSL's parser and printer. xdsl-opt does not know the
// CPU module's op, and so keeps that module as text.
// RUN: xdsl-opt %s | xdsl-opt | filecheck %s
// RUN: xdsl-opt %s --print-op-generic | xdsl-opt | filecheck %s

#layout = #ttnn.ttnn_layout<(d0) -> (0, d0), <1x1>, memref<1x1x!tt.tile<32x32, f32>, #ttnn.buffer_type<dram>>, <interleaved>>
module {
  // CHECK: tt.device_module {
  tt.device_module {
    builtin.module {
      // CHECK: tt.device @chip = <workerGrid = #tt.grid<8x8, (d0, d1) -> (0, d0, d1)>, meshShape = , chipIds = [0]>
      tt.device @chip = <workerGrid = #tt.grid<8x8, (d0, d1) -> (0, d0, d1)>, meshShape = , chipIds = [0]>
      func.func private @weights(tensor<8xf32, #layout>) -> tensor<8xf32, #layout>
      func.func @main(%x: tensor<8xf32, #layout>) {
        // CHECK: %w = tt.load_cached(@weights, [%x]) : (tensor<8xf32,
        %w = tt.load_cached(@weights, [%x]) : (tensor<8xf32, #layout>) -> tensor<8xf32, #layout>
        return
      }
    }
  }
  // CHECK: ttcore.cpu_module {
  // CHECK-NEXT: other.func @host { anything <goes }
  ttcore.cpu_module {
    other.func @host { anything <goes }
  }
}
