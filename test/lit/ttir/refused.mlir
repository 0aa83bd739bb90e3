// Every op that cannot be lowered is named at once, and nothing is written.
// RUN: rm -f %t
// RUN: not ttnn-opt %s --ttir-to-ttnn -o %t 2>&1 | filecheck %s
// RUN: not test -e %t

func.func @main(%x: tensor<4x8xbf16>) -> tensor<4x8xbf16> {
  // CHECK: refused.mlir:8:{{[0-9]+}}: error: ttir.conv3d is not supported
  %0 = "ttir.conv3d"(%x, %x) : (tensor<4x8xbf16>, tensor<4x8xbf16>) -> tensor<4x8xbf16>
  // CHECK-NEXT: refused.mlir:10:{{.*}} ttir.all_reduce is not supported: lower the model for one chip
  %1 = "ttir.all_reduce"(%0) : (tensor<4x8xbf16>) -> tensor<4x8xbf16>
  // CHECK-NEXT: ttir.gelu_bw is not supported: it is for training
  %2 = "ttir.gelu_bw"(%1, %1) : (tensor<4x8xbf16>, tensor<4x8xbf16>) -> tensor<4x8xbf16>
  // CHECK-NEXT: ttir.softmax is not supported with 'temperature'
  %3 = "ttir.softmax"(%2) <{dimension = 1 : si32, temperature = 2.0 : f32}> : (tensor<4x8xbf16>) -> tensor<4x8xbf16>
  // CHECK-NEXT: ttir.transpose is not valid
  %4 = "ttir.transpose"(%3) <{dim0 = 0 : si32, dim1 = 5 : si32}> : (tensor<4x8xbf16>) -> tensor<4x8xbf16>
  // CHECK-NEXT: ttir.relu gives the shape (4, 8), not (8, 4)
  %5 = "ttir.relu"(%4) : (tensor<4x8xbf16>) -> tensor<8x4xbf16>
  // CHECK-NEXT: ttir.constant holds integers of more than 32 bits
  %6 = "ttir.constant"() <{value = dense<[1, 5000000000]> : tensor<2xi64>}> : () -> tensor<2xi64>
  return %4 : tensor<4x8xbf16>
}
