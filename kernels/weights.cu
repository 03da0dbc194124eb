// Whole-network passes over the weights: packing and folding them before a step, adding up their gradients after it,
// and AdamW. The host gives the layouts as tables of indices into a weight tensor, in which −1 marks padding.
#include "numbers.cuh"

struct PackJob {
  const float* weights;
  const int2* indices;
  unsigned* packed;
  int count, blocks;  // pairs
};

DEVICE void packForTensorCores(const PackJob& job, int block) {
  auto weight = [&](int index) { return index < 0 ? 0 : __ldg(job.weights + index); };
  forEachElement(job, block, [&](int i) {
    int2 indices = __ldg(job.indices + i);
    job.packed[i] = packPair(weight(indices.x), weight(indices.y));
  });
}

// See graph.FoldNorm.
struct FoldNormJob {
  const float *weight, *bias, *convBias, *mean, *variance;
  float *scale, *shift;
  float epsilon;
  int count, blocks;
};

DEVICE void foldStatistics(const FoldNormJob& job, int block) {
  forEachElement(job, block, [&](int c) {
    float scale = job.weight[c] * rsqrtf(job.variance[c] + job.epsilon);
    job.shift[c] = job.bias[c] - (job.mean[c] - (job.convBias ? job.convBias[c] : 0)) * scale;
    job.scale[c] = scale;
  });
}

// Overwrites the gradient with the sum of the rows, in order. Without indices a row is laid out as the gradient is.
// With them, its granules are visited in the order of `granules`, and the indices are in that order too.
constexpr int kGranule = 8;

struct SumJob {
  const float* partials;
  const int *indices, *granules;
  float* gradient;
  int rows, count, blocks;
};

DEVICE void addRows(const SumJob& job, int block) {
  forEachElement(job, block, [&](int i) {
    int index = job.indices ? job.indices[i] : i;
    if (index < 0) return;
    int column = job.indices ? job.granules[i / kGranule] * kGranule + i % kGranule : i;
    float sum = 0;
    auto load = [&](int element) { return __ldg(job.partials + element); };
    forEachLoaded(column, job.rows * job.count, job.count, load, [&](int, float term) { sum += term; });
    job.gradient[index] = sum;
  });
}

// Overwrites the gradient of a linear layer, [output, input], with the sum over rows of dOut times in.
struct OuterProductJob {
  const float *dOut, *in;
  float* gradient;
  int rows, outputs, inputs, count, blocks;
};

DEVICE void addOuterProducts(const OuterProductJob& job, int block) {
  forEachElement(job, block, [&](int i) {
    const float *dOut = job.dOut + i / job.inputs, *in = job.in + i % job.inputs;
    float sum = 0;
#pragma unroll 4
    for (int row = 0; row < job.rows; row++) sum += __ldg(dOut + row * job.outputs) * __ldg(in + row * job.inputs);
    job.gradient[i] = sum;
  });
}

// See graph.AdamWRates.
struct AdamWRates {
  float learningRate, meanCorrection, varianceCorrection, averageShare;
};

// See graph.AdamW. The shares are 1 − β, which the host takes in double.
struct AdamWJob {
  const AdamWRates* rates;
  const float* gradients;
  float *weights, *mean, *variance, *average;
  float meanShare, varianceShare, epsilon, weightDecay;
  int count, blocks;
};

DEVICE void updateWeights(const AdamWJob& job, int block) {
  AdamWRates rates = *job.rates;
  float stepSize = rates.learningRate / rates.meanCorrection, debias = rsqrtf(rates.varianceCorrection);
  forEachElement(job, block, [&](int i) {
    float d = job.gradients[i], mean = job.mean[i], variance = job.variance[i], weight = job.weights[i];
    float average = job.average ? job.average[i] : 0;
    mean += job.meanShare * (d - mean);
    variance += job.varianceShare * (d * d - variance);
    weight -=
        rates.learningRate * job.weightDecay * weight + stepSize * mean / (sqrtf(variance) * debias + job.epsilon);
    job.mean[i] = mean, job.variance[i] = variance, job.weights[i] = weight;
    if (job.average) job.average[i] = average + rates.averageShare * (weight - average);
  });
}

KERNEL(packWeights, PackJob, packForTensorCores, kThreads, 4)
KERNEL(foldNorm, FoldNormJob, foldStatistics, kThreads, 4)
KERNEL(sumPartials, SumJob, addRows, kThreads, 4)
KERNEL(outerProducts, OuterProductJob, addOuterProducts, kThreads, 4)
KERNEL(adamW, AdamWJob, updateWeights, kThreads, 4)
