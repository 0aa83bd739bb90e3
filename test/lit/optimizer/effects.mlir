// Unknown ops, cache updates and collectives constrain a plan, each in its own way.

// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=Global" --ttnn-check-memory | %brief | filecheck %s
// RUN: ttnn-opt %s --ttnn-optimizer="memory-layout-analysis-policy=DFSharding" --ttnn-check-memory | %brief | filecheck %s

!t = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<64x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!l1 = tensor<2048x512xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <8x8>, memref<1x16x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <interleaved>>>
!cache = tensor<1x4x128x64xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 512 + d1 * 128 + d2, d3), <1x1>, memref<16x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!flat = tensor<512x64xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<16x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>
!fresh = tensor<1x4x32x64xbf16, #ttnn.ttnn_layout<(d0, d1, d2, d3) -> (d0 * 128 + d1 * 32 + d2, d3), <1x1>, memref<4x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>

func.func @unknown(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("across")
  "acme.log"(%x) : (!t) -> () loc("log")
  %1 = "ttnn.exp"(%0) : (!t) -> !t
  %2 = "acme.mystery"(%1) : (!t) -> !l1 loc("mystery")
  %3 = "ttnn.add"(%2, %0) : (!l1, !t) -> !t loc("join")
  return %3 : !t
}

func.func @cache(%cache: !cache, %x: !fresh) -> !cache {
  %0 = "ttnn.relu"(%x) : (!fresh) -> !fresh
  %1 = "ttnn.exp"(%cache) : (!cache) -> !cache loc("old")
  "ttnn.fill_cache"(%cache, %0) <{batch_offset = 0 : i32}> : (!cache, !fresh) -> () loc("fill")
  %2 = "ttnn.add"(%1, %cache) : (!cache, !cache) -> !cache loc("new")
  return %2 : !cache
}

func.func @collective(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t loc("bystander")
  %1 = "ttnn.exp"(%0) : (!t) -> !t
  %2 = "ttnn.all_reduce"(%1) <{cluster_axis = 1 : ui32, reduce_type = #ttcore.reduce_type<sum>}> : (!t) -> !t loc("reduce")
  %3 = "ttnn.add"(%0, %2) : (!t, !t) -> !t loc("join")
  return %3 : !t
}

func.func @consumed(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t
  %1 = "ttnn.exp"(%0) : (!t) -> !t
  %2 = call @frees(%0) : (!t) -> !t
  %3 = "ttnn.neg"(%2) : (!t) -> !t
  %4 = "ttnn.add"(%3, %1) : (!t, !t) -> !t
  return %4 : !t
}

func.func private @frees(%x: !t) -> !t {
  %0 = "ttnn.relu"(%x) : (!t) -> !t
  "ttnn.deallocate"(%x) <{force = false}> : (!t) -> ()
  return %0 : !t
}

func.func @view(%x: !cache) -> (!cache, !flat) {
  %0 = "ttnn.relu"(%x) : (!cache) -> !cache
  %1 = "ttnn.reshape"(%0) <{shape = [512 : i32, 64 : i32]}> : (!cache) -> !flat
  %2 = "acme.mystery"(%0) : (!cache) -> !cache
  %3 = "ttnn.exp"(%1) : (!flat) -> !flat
  %4 = "ttnn.neg"(%2) : (!cache) -> !cache
  return %4, %3 : !cache, !flat
}

// Unknown ops keep their order and their placements, and nothing waits for them in L1.
// CHECK-LABEL: @unknown
// CHECK:       -> dram "across"
// CHECK:       acme.log(%x)
// CHECK:       %2 = acme.mystery({{.*}}) -> l1
// CHECK:       add(%2,

// A cache gets no copy, and its update stays between its readers.
// CHECK-LABEL: @cache
// CHECK-NOT:   to_memory_config(%cache)
// CHECK:       exp(%cache)
// CHECK:       fill_cache(%cache,
// CHECK:       add({{.*}}, %cache)

// A collective works in DRAM, and evicts nothing else.
// CHECK-LABEL: @collective
// CHECK:       %0 = relu(%x) -> {{height|block}}
// CHECK:       [[OPERAND:%[0-9]+]] = {{exp.%0.|to_memory_config.%1.}} -> dram
// CHECK:       %2 = all_reduce([[OPERAND]]) -> dram
// CHECK:       add(%0, %2)

// A callee or an unknown op may free or update its operand, so no reader changes sides with it.
// CHECK-LABEL: @consumed
// CHECK:       exp(
// CHECK:       neg(%2)
// CHECK-LABEL: @view
// CHECK:       acme.mystery(%0)
// CHECK:       exp(%1)
