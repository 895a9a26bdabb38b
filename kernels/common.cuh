// Types and warp helpers for every kernel. The launcher joins the files into one source, headers
// first, and defines BLOCK and the constants of core/texts.py and core/matrices.py as macros.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

constexpr int WARP = 32;
constexpr u32 ALL_LANES = 0xffffffffu;

__device__ inline double infinity() { return __longlong_as_double(0x7ff0000000000000LL); }

__device__ inline i64 thread_index() { return (i64)blockIdx.x * BLOCK + threadIdx.x; }
__device__ inline i64 warp_index() { return thread_index() / WARP; }
__device__ inline int lane_index() { return threadIdx.x % WARP; }

// Every lane gets the sum over the lanes that are a multiple of `stride` away from it. The order of
// additions is fixed, so the result is repeatable.
__device__ inline double warp_sum(double value, int stride = 1) {
  for (int reach = WARP / 2; reach >= stride; reach /= 2) {
    value += __shfl_xor_sync(ALL_LANES, value, reach);
  }
  return value;
}

// Marks are one bit an item, with the number of marks before each 32 items (see marks.cu).
__device__ inline bool is_marked(const u32* bits, i64 i) { return bits[i >> 5] >> (i & 31) & 1; }

__device__ inline i64 marks_before(const u32* bits, const i64* before, i64 i) {
  return before[i >> 5] + __popc(bits[i >> 5] & ((1u << (i & 31)) - 1));
}
