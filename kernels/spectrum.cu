// The front end. Window, FFT, magnitude and mel projection are one kernel, so the spectrum never reaches global memory.
#include "fft.cuh"
#include "numbers.cuh"

constexpr int kMaxWindow = 4096;
constexpr float kEmphasis = 0.97f;

// See graph.MelRow.
struct MelRow {
  float clip, gain, rate, window, octaves;
};

// See graph.Mel. A block takes `framesPerBlock` frames of one row.
struct MelJob {
  const void* audio;
  const MelRow* rows;
  float* out;
  int isFloat, samples, sampleRate, hop, frames, bands, framesPerBlock, blocksPerRow, blocks;
};

// N real samples are transformed as N/2 complex points, even samples being the real parts.
template <bool Power>
struct Analyser {
  const MelJob& job;
  float2* points;  // later the magnitudes, [frame, size + 1]
  float* window;   // the weights of even samples, then of odd ones
  float* edges;    // of the mel triangles, in bins, and then the corner of the mel scale
  int bits, size, firstSample;

  DEVICE Analyser(const MelJob& job, MelRow row) : job(job) {
    int length = row.window;
    bits = 31 - __clz(length - 1), size = 1 << bits, firstSample = int(row.clip) * job.samples;
    points = reinterpret_cast<float2*>(sharedMemory);
    window = reinterpret_cast<float*>(points + kPaddedPoints);
    edges = window + kMaxWindow;

    float gain = Power ? row.gain : row.gain * row.rate / job.sampleRate * length / (2 * size);
    float radians = 2 * M_PI / (length - 1.0f);
    for (int i = threadIdx.x; i < 2 * size; i += kThreads) {
      float fromCentre = 2 * (i & (size - 1)) + (i >> bits) - size + 0.5f;
      float taper =
          Power ? 0.5f + 0.5f * cospif(2 * fromCentre / (length - 1)) : 0.54f + 0.46f * __cosf(fromCentre * radians);
      window[i] = fabsf(fromCentre) < length / 2 ? gain * taper : 0;
    }
    // In double, because a triangle may be a bin wide a thousand bins up.
    double top = log1p(row.rate / 1400.0), binsPerHertz = 2.0 * size / job.sampleRate * exp2(-double(row.octaves));
    for (int i = threadIdx.x; i < job.bands + 2; i += kThreads)
      edges[i] = 700 * expm1(top * i / (job.bands + 1)) * binsPerHertz;
    if (Power && threadIdx.x == 0) edges[job.bands + 2] = 700 * binsPerHertz;
    __syncthreads();
  }

  DEVICE float sampleAt(int at) const {
    return job.isFloat ? __ldg(static_cast<const float*>(job.audio) + at)
                       : __ldg(static_cast<const short*>(job.audio) + at);
  }

  DEVICE float reflectedSample(int at) const {
    if (!Power) return sampleAt(firstSample + min(abs(at), 2 * (job.samples - 1) - at));
    int last = job.samples - 2;
    at = firstSample + min(min(abs(at), abs(2 * last - at)), last);
    return sampleAt(at + 1) - kEmphasis * sampleAt(at);
  }

  template <class Pair>
  DEVICE float2 samplePair(int index) const {
    Pair pair = __ldg(static_cast<const Pair*>(job.audio) + index);
    return {float(pair.x), float(pair.y)};
  }

  DEVICE const float* weightOf(int sample) const { return window + (sample & 1) * size + (sample >> 1); }

  // Rotating a frame leaves its magnitudes alone. So its last `lead` samples go first, where they stand in for those
  // between the start of a sector and the start of the frame, and all loads are aligned whatever the hop.
  DEVICE void loadWindowed(int frame, int first, int spacing, float2 (&v)[kPointsPerThread]) const {
    constexpr int kSamplesPerSector = 16;
    int start = frame * job.hop - size;
    bool inside = !Power && start >= 0 && start + 2 * size < job.samples;
    int lead = inside ? (firstSample + start) & (min(kSamplesPerSector, 2 * spacing) - 1) : 0;
    int sample = 2 * first - lead, firstPair = (firstSample + start + sample) / 2;
    auto fill = [&](auto pair) {
#pragma unroll
      for (int r = 0; r < kPointsPerThread; r++) v[r] = pair(r * spacing);
    };
    if (!inside) {
      fill([&](int n) {
        return float2{reflectedSample(start + sample + 2 * n), reflectedSample(start + sample + 2 * n + 1)};
      });
    } else if (job.isFloat) {
      fill([&](int n) { return samplePair<float2>(firstPair + n); });
    } else {
      fill([&](int n) { return samplePair<short2>(firstPair + n); });
    }
    if (sample < 0) {
      float2 last = job.isFloat ? samplePair<float2>(firstPair + size) : samplePair<short2>(firstPair + size);
      v[0] = {last.x, sample < -1 ? last.y : v[0].y};
    }

    v[0].x *= *weightOf(sample & (2 * size - 1)), v[0].y *= *weightOf((sample + 1) & (2 * size - 1));
    const float *even = weightOf(sample), *odd = weightOf(sample + 1);
#pragma unroll
    for (int r = 1; r < kPointsPerThread; r++) v[r].x *= even[r * spacing], v[r].y *= odd[r * spacing];
  }

  // Or its square.
  DEVICE static float magnitude(float2 z) {
    if (Power) return z.x * z.x + z.y * z.y;
    float root;
    asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(z.x * z.x + z.y * z.y));
    return root;
  }

  // Points k and size − k of a frame give bins k and size − k of its real spectrum.
  DEVICE void takeMagnitudes() const {
    constexpr int kPairs = kPointsPerThread / 2;
    constexpr float kHalf = Power ? 0.25f : 0.5f;
    float low[kPairs], high[kPairs], radians = float(-M_PI) / size;
    auto frameOf = [&](int i) { return int(threadIdx.x + i * kThreads) >> (bits - 1); };
    auto binOf = [&](int i) { return int(threadIdx.x + i * kThreads) & (size / 2 - 1); };
#pragma unroll
    for (int i = 0; i < kPairs; i++) {
      int first = frameOf(i) << bits, k = binOf(i);
      float2 a = pointAt(points, first + k), b = pointAt(points, first + (-k & (size - 1)));
      float2 even = {a.x + b.x, a.y - b.y}, odd = {a.y + b.y, b.x - a.x};
      odd = odd * float2{__cosf(k * radians), __sinf(k * radians)};
      low[i] = kHalf * magnitude(even + odd), high[i] = kHalf * magnitude(even - odd);
    }
    bool hasMiddle = threadIdx.x < kPoints >> bits;
    float middle = hasMiddle ? magnitude(pointAt(points, (threadIdx.x << bits) + size / 2)) : 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kPairs; i++) {
      magnitudesOf(frameOf(i))[binOf(i)] = low[i];
      magnitudesOf(frameOf(i))[size - binOf(i)] = high[i];
    }
    if (hasMiddle) magnitudesOf(threadIdx.x)[size / 2] = middle;
    __syncthreads();
  }

  DEVICE float* magnitudesOf(int frame) const { return &points->x + frame * (size + 1); }

  // What the bins between two edges give to the triangle that rises there, and to the one that falls.
  DEVICE float2 slopes(int frame, int edge) const {
    float low = edges[edge], high = edges[edge + 1], rising = 0, falling = 0;
    const float* magnitudes = magnitudesOf(frame);
    int first = int(low) + 1, last = min(int(high), size);
    if (Power) {
      float corner = edges[job.bands + 2], perStep = 1 / log1pf((high - low) / (low + corner));
      for (int bin = first; bin <= last; bin++) {
        float rise = log1pf((bin - low) / (low + corner)) * perStep;
        rising += magnitudes[bin] * rise, falling += magnitudes[bin] * (1 - rise);
      }
      return {rising, falling};
    }
    float above = first - low, below = high - first, perBin = __frcp_rn(high - low);
    for (int bin = first; bin <= last; bin++, above++, below--)
      rising += magnitudes[bin] * above, falling += magnitudes[bin] * below;
    return {rising * perBin, falling * perBin};
  }

  // Neighbouring threads take the same edge of different frames, so that a warp's loops are about as long. Each hands
  // its rising half to the thread of the next edge, through a ring that lies behind the magnitudes.
  DEVICE void project(int frames, float* out) const {
    constexpr int kRing = 4 * kThreads;
    constexpr int kLeadIn = 7;  // idle edges, so that a warp stores whole sectors
    float* ring = &points->x + kPaddedPoints;
    int together = kPoints >> bits, togetherBits = __ffs(together) - 1;
    for (int first = 0; first < together * (kLeadIn + job.bands + 1); first += kThreads) {
      unsigned i = first + threadIdx.x;
      int frame = i & (together - 1), edge = int(i >> togetherBits) - kLeadIn;
      bool used = frame < frames && edge >= 0 && edge <= job.bands;
      float2 halves = used ? slopes(frame, edge) : float2{};
      ring[i % kRing] = halves.x;
      __syncthreads();
      if (used && edge > 0) out[frame * job.bands + edge - 1] = ring[(i - together) % kRing] + halves.y;
    }
  }

  // Starts on the samples that the next frames add to those before them.
  DEVICE void prefetchFrames(int first, int frames) const {
    constexpr int kLineBytes = 128;
    int sampleBytes = job.isFloat ? 4 : 2, offset = threadIdx.x * kLineBytes / sampleBytes;
    int at = (first - 1) * job.hop + size + offset;
    if (offset < frames * job.hop && at < job.samples)
      prefetch(static_cast<const char*>(job.audio) + size_t(firstSample + at) * sampleBytes);
  }
};

template <bool Power>
DEVICE void analyse(const MelJob& job, int block) {
  int row = block / job.blocksPerRow, first = block % job.blocksPerRow * job.framesPerBlock;
  int end = min(first + job.framesPerBlock, job.frames);
  Analyser<Power> analyser(job, job.rows[row]);
  int together = kPoints >> analyser.bits;

  for (; first < end; first += together) {
    analyser.prefetchFrames(first + together, together);
    fft(analyser.points, analyser.bits, [&](int frame, int point, int spacing, auto& v) {
      analyser.loadWindowed(min(first + frame, end - 1), point, spacing, v);
    });
    analyser.takeMagnitudes();
    analyser.project(end - first, job.out + (row * job.frames + first) * job.bands);
  }
}

// See graph.Decibels. Each of a row's `parts` blocks finds its extremes, mostly in L2, and scales a share of it.
struct DecibelsJob {
  const float* in;
  const int* partners;
  const float* share;
  float* out;
  float floor, ceiling, epsilon;
  int size, parts, blocks;
};

constexpr int kDecibelThreads = 1024;

DEVICE void scaleLevels(const DecibelsJob& job, int block) {
  __shared__ float2 extremes[kDecibelThreads / 32];
  int row = block / job.parts, part = block % job.parts;
  const float* own = job.in + row * job.size;
  const float* partner = job.partners ? job.in + job.partners[row] * job.size : own;
  float share = job.partners ? *job.share : 1;
  auto mixed = [&](int i) { return share * __ldg(own + i) + (1 - share) * __ldg(partner + i); };
  auto level = [&](float magnitude) { return minimum(maximum(20 * __log10f(magnitude), job.floor), job.ceiling); };

  float low = INFINITY, high = 0;
  auto shareInWarp = [&] {
    for (int distance = 1; distance < 32; distance *= 2) {
      low = minimum(low, __shfl_xor_sync(~0u, low, distance));
      high = maximum(high, __shfl_xor_sync(~0u, high, distance));
    }
  };
  forEachLoaded(threadIdx.x, job.size, kDecibelThreads, mixed,
                [&](int, float magnitude) { low = minimum(low, magnitude), high = maximum(high, magnitude); });
  shareInWarp();
  if (threadIdx.x % 32 == 0) extremes[threadIdx.x / 32] = {low, high};
  __syncthreads();
  low = extremes[threadIdx.x % 32].x, high = extremes[threadIdx.x % 32].y;
  shareInWarp();

  float lowest = level(low), scale = 2 / (level(high) - lowest + job.epsilon);
  float* out = job.out + row * job.size;
  forEachLoaded(part * kDecibelThreads + threadIdx.x, job.size, job.parts * kDecibelThreads, mixed,
                [&](int i, float magnitude) { out[i] = (level(magnitude) - lowest) * scale - 1; });
}

KERNEL(mel, MelJob, analyse<false>, kThreads, 2)
KERNEL(melPower, MelJob, analyse<true>, kThreads, 2)
KERNEL(decibels, DecibelsJob, scaleLevels, kDecibelThreads, 1)
