// chars[n], starts[n] -> ids[n][planes]: the ids of the terms that start at each char, one plane
// for each kind of term, DROPPED where there is none. One thread a char.
//
// The vocabulary is a lock-free hash table of exact keys (see core/texts.py). Which term
// gets which id depends on timing; nothing that follows depends on the ids.

struct Vocabulary {
  u64* slots;  // [slot][key, id + ID_BIAS]; zeros mean free, and not yet numbered
  i64 n_slots;
  i64* keys;  // by id
  int* size;  // reaches the limit, or passes it, when the table is full
  int limit;  // 0 for a closed vocabulary
};
constexpr int ID_BIAS = 1 - UNKNOWN;

__device__ inline u64 first_slot(u64 key) { return (key ^ key >> 29) * HASH_FACTOR >> 32; }

// The slot that holds a key, or null if it is new and there is no room. Sets `claimed` if this
// thread put it there.
__device__ u64* find_slot(const Vocabulary& vocabulary, u64 key, bool& claimed) {
  for (i64 probe = 0; probe < vocabulary.n_slots; probe++) {
    u64* slot = vocabulary.slots + 2 * ((first_slot(key) + probe) & (vocabulary.n_slots - 1));
    u64 seen = slot[0];
    if (seen == 0) {
      if (!vocabulary.limit || *(volatile int*)vocabulary.size >= vocabulary.limit) break;
      seen = atomicCAS(slot, 0ULL, key);
      claimed = seen == 0;
    }
    if (claimed || seen == key) return slot;
  }
  return nullptr;
}

__device__ int intern(const Vocabulary& vocabulary, u64 key) {
  bool claimed = false;
  u64* slot = find_slot(vocabulary, key, claimed);
  if (!slot) return UNKNOWN;
  volatile u64* numbered = slot + 1;
  if (claimed) {
    int id = atomicAdd(vocabulary.size, 1);
    if (id < vocabulary.limit) vocabulary.keys[id] = key;
    *numbered = (id < vocabulary.limit ? id : UNKNOWN) + ID_BIAS;
  }
  // A thread that has claimed a slot waits for nothing before it numbers it, so this wait is short.
  u64 id = slot[1];
  while (id == 0 && (id = *numbered) == 0) __nanosleep(20);
  return (int)id - ID_BIAS;
}

// Fills an empty table so that keys[i] has id i.
extern "C" __global__ void insert_keys(const i64* keys, i64 n, u64* slots, i64 n_slots) {
  i64 i = thread_index();
  if (i >= n) return;
  u64 key = keys[i], at = first_slot(key) & (n_slots - 1);
  while (atomicCAS(slots + 2 * at, 0ULL, key) != 0) at = (at + 1) & (n_slots - 1);
  slots[2 * at + 1] = i + ID_BIAS;
}

__device__ inline int unless_stopped(int id, const bool* stopped, int n_stopped) {
  return id >= 0 && id < n_stopped && stopped[id] ? DROPPED : id;
}

__device__ inline bool opens_token(const int* chars, const u8* starts, i64 i) {
  int before = i ? chars[i - 1] : 0;
  return starts[i] && !((chars[i] & before & WORDLIKE) && ((chars[i] | before) & STICKY));
}

// A code point's UTF-8 as a little-endian number.
__device__ inline u32 encode(u32 point) {
  u32 last = point & 63, middle = point >> 6 & 63;
  if (point < 0x80) return point;
  if (point < 0x800) return 0x80C0 | point >> 6 | last << 8;
  if (point < 0x10000) return 0x8080E0 | point >> 12 | middle << 8 | last << 16;
  return 0x808080F0 | point >> 18 | (point >> 12 & 63) << 8 | middle << 16 | last << 24;
}

__device__ int word_id(const Vocabulary& vocabulary, const int* chars, i64 start, i64 stop) {
  u64 key = 0;
  int filled = 0, room = 8 * HEAD_BYTES;
  for (i64 i = start; i < stop; i++) {
    for (u32 bytes = encode(chars[i] & POINT_MASK); bytes; bytes >>= 8) {
      if (filled == room) {
        int id = intern(vocabulary, key);
        if (id == UNKNOWN) return UNKNOWN;
        key = LINK | (u64)id << 32, filled = 0, room = 8 * LINK_BYTES;
      }
      key |= (u64)(bytes & 0xFF) << filled;
      filled += 8;
    }
  }
  return intern(vocabulary, key);
}

extern "C" __global__ void find_words(u64* slots, i64 n_slots, i64* keys, int* size, int limit,
                                      const int* chars, const u8* starts, i64 n,
                                      const bool* stopped, int n_stopped, int number_id,
                                      int* words) {
  i64 start = thread_index();
  if (start >= n) return;
  int id = DROPPED;
  if (opens_token(chars, starts, start)) {
    i64 stop = start;
    int flags = 0, digits = 0;
    do {
      flags |= chars[stop];
      digits = chars[stop] & DIGIT ? digits + 1 : 0;
    } while (++stop < n && digits < LONG_NUMBER && !opens_token(chars, starts, stop));
    if (digits == LONG_NUMBER) {
      id = number_id;
    } else if (flags & CONTENT) {
      id = word_id({slots, n_slots, keys, size, limit}, chars, start, stop);
    }
  }
  words[start] = unless_stopped(id, stopped, n_stopped);
}

// Fills the planes: words, bigrams, Han characters and Han pairs, each only if it is wanted.
extern "C" __global__ void find_terms(u64* slots, i64 n_slots, i64* keys, int* size, int limit,
                                      const int* chars, const int* words, i64 n,
                                      const bool* stopped, int n_stopped, int features, int planes,
                                      int* ids) {
  i64 i = thread_index();
  if (i >= n) return;
  Vocabulary vocabulary = {slots, n_slots, keys, size, limit};
  int* out = ids + i * planes;
  if (features & WORDS) *out++ = words[i];
  if (features & BIGRAMS) {
    int id = DROPPED, first = words[i];
    if (first != DROPPED) {
      i64 next = i + 1;
      while (words[next] == DROPPED && !(chars[next] & TEXT_END)) next++;
      int second = words[next];
      if (first >= 0 && second >= 0) {
        id = intern(vocabulary, PAIR | (u64)first << 30 | second);
      } else if (second != DROPPED) {
        id = UNKNOWN;
      }
    }
    *out++ = id;
  }
  if (features & CHARS) {
    u64 key = GRAM | (chars[i] & POINT_MASK);
    int single = DROPPED, pair = DROPPED;
    if (chars[i] & HAN) {
      single = intern(vocabulary, key);
      if (chars[i + 1] & HAN)
        pair = intern(vocabulary, key | (u64)(chars[i + 1] & POINT_MASK) << 21);
    }
    out[0] = unless_stopped(single, stopped, n_stopped);
    out[1] = unless_stopped(pair, stopped, n_stopped);
  }
}
