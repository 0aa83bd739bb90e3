// Pieces are independent, keep the file's line numbers, and are held to their comments.

// RUN: ttnn-opt %s --split-input-file --verify-diagnostics --ttnn-check-memory | filecheck %s
// RUN: not ttnn-opt %s --split-input-file --ttnn-check-memory 2>&1 >/dev/null | filecheck %s --check-prefix PLAIN
// RUN: not ttnn-opt %s --split-input-file --verify-diagnostics 2>&1 >/dev/null | filecheck %s --check-prefix MISSED
// RUN: sed 's/after it was/before it was/' %s | not ttnn-opt --split-input-file --verify-diagnostics --ttnn-check-memory 2>&1 >/dev/null | filecheck %s --check-prefix OTHER

// With no such comments, diagnostics go to stdout and the exit code is 0, as in xdsl-opt.
// RUN: ttnn-opt %S/Inputs/freed.mlir --verify-diagnostics --ttnn-check-memory | filecheck %s --check-prefix PRINTED
// PRINTED: freed.mlir:6:3: error: ttnn.exp uses %0

// CHECK: "ttnn.add"
// CHECK-NOT: "ttnn.deallocate"
#dram = #ttnn.buffer_type<dram>
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
func.func @main(%x: tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout> {
  %0 = "ttnn.relu"(%x) : (tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout> loc("first")
  %1 = "ttnn.exp"(%0) : (tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout> loc("second op")
  %2 = "ttnn.add"(%1, %0) : (tensor<2048x512xbf16, #layout>, tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout> loc("join")
  return %2 : tensor<2048x512xbf16, #layout>
}

// -----

#dram = #ttnn.buffer_type<dram>
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
func.func @main(%x: tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout> {
  %0 = "ttnn.relu"(%x) : (tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout>
  "ttnn.deallocate"(%0) <{force = false}> : (tensor<2048x512xbf16, #layout>) -> ()
  // expected-error @+1 {{uses %0 after it was freed}}
  %1 = "ttnn.exp"(%0) : (tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout>
  return %1 : tensor<2048x512xbf16, #layout>
}
// PLAIN: split.mlir:31:3: error: ttnn.exp uses %0
// MISSED: split.mlir:30:3: error: expected error "uses %0 after it was freed" was not produced
// OTHER: <stdin>:31:3: error: unexpected error: ttnn.exp uses %0

// -----

#dram = #ttnn.buffer_type<dram>
#layout = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #dram>, <interleaved>>
func.func @main(%x: tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout> {
  // expected-error-re @below {{{{.*}}%nowhere}}
  %0 = "ttnn.relu"(%nowhere) : (tensor<2048x512xbf16, #layout>) -> tensor<2048x512xbf16, #layout>
  return %0 : tensor<2048x512xbf16, #layout>
}

// -----

// A piece of comments alone is no error.
