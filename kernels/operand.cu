// Pending transforms that no convolution takes care of: residual sums forward, and unwinding backward.
#include "strip.cuh"

// See graph.Settle.
struct SettleJob {
  Source a, b;
  bf16* out;
  Strips strips;
  int blocks;
};

DEVICE void addOperands(const SettleJob& job, int block) {
  Strip me(job.strips, block);
  Activation a(job.a, me.channel), b(job.b, me.channel);
  Octet gateA = loadGate(job.a, me.clip, me.channel), gateB = loadGate(job.b, me.clip, me.channel);
  me.forEach(job.strips, job.a.data, job.b.data, [&](int element, const Octet& rawA, const Octet& rawB) {
    storeBits(job.out + element, pack(a.value(rawA) * gateA + b.value(rawB) * gateB));
  });
}

// See graph.OperandGrad.
struct OperandGradJob {
  Unwind unwind;
  const bf16* d;
  const float* offset;
  bf16* out;
  Strips strips;
  int blocks;
};

DEVICE void unwindGradient(const OperandGradJob& job, int block) {
  const Source& in = job.unwind.in;
  Strip me(job.strips, block);
  Activation activation(in, me.channel);
  Octet gate = loadGate(in, me.clip, me.channel), offset;
  if (job.offset) offset = loadOctet(job.offset + me.clip * in.channels + me.channel);
  NormSums sums;
  me.forEach(job.strips, job.d, in.data, [&](int element, const Octet& d, const Octet& raw) {
    uint4 bits = job.unwind.apply(d * gate + offset, raw, activation, sums);
    if (job.out) storeBits(job.out + element, bits);
  });
  sums.finish(job.unwind.norm, me.seat, me.clip * job.strips.parts + me.part, me.firstChannel, in.channels);
}

KERNEL(settle, SettleJob, addOperands, kThreads, 2)
KERNEL(operandGrad, OperandGradJob, unwindGradient, kThreads, 2)
