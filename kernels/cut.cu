// chars[n], codes[n] -> starts[n], 1 where jieba starts a token. The last code is 0.
//
// Chars of code 0 cut the text into blocks that are segmented independently. A thread takes the
// blocks that begin in its span of chars, which evens out the work of short and long ones. Sums
// and ties are as in text/segmenter.py.

enum { STATE_B, STATE_E, STATE_M, STATE_S };

__device__ inline int weight_of(i64 node) { return node >> WEIGHT_SHIFT & WEIGHT_MASK; }

__device__ inline i64 child_of(const i64* trie, i64 node, int code) {
  if (node >> BASE_SHIFT == 0) return 0;
  i64 child = trie[(node >> BASE_SHIFT) + code];
  return (child & LABEL_MASK) == code ? child : 0;
}

__device__ i64 node_of(const i64* trie, const u16* codes, int start, int stop) {
  i64 node = trie[ROOT + codes[start]];
  for (int i = start + 1; node && i < stop; i++) node = child_of(trie, node, codes[i]);
  return node;
}

// From right to left, the size of the word at each position that starts the likeliest path.
__device__ void choose_words(const i64* trie, const double* log_probs, const u16* codes, int low,
                             int high, double* route, int* sizes) {
  double after = 0;
  for (int i = high - 1; i >= low; i--) {
    double best = 0;
    int size = 0;
    if (codes[i]) {
      i64 node = trie[ROOT + codes[i]];
      for (int depth = 1; node; node = child_of(trie, node, codes[i + depth++])) {
        if (weight_of(node) == NO_WORD) continue;
        double path = log_probs[weight_of(node)] + (depth == 1 ? after : route[i + depth]);
        if (size == 0 || path >= best) best = path, size = depth;
      }
      if (size == 0) best = log_probs[UNSEEN] + after, size = 1;
    }
    route[i] = after = best;
    sizes[i] = size;  // 0 between blocks
  }
}

// Marks the words of a run of Han. Until the way back, `starts` holds each step's choices.
__device__ void viterbi(const double* first, const double* move, const double* emits,
                        const u16* codes, int start, int stop, u8* starts) {
  const double* emit = emits + 4 * codes[start];
  double score[4];
  for (int state = 0; state < 4; state++) score[state] = first[state] + emit[state];
  for (int i = start + 1; i < stop; i++) {
    emit = emits + 4 * codes[i];
    double next[4];
    int choices = 0;
#pragma unroll
    for (int state = 0; state < 4; state++) {
      int from = state == STATE_B || state == STATE_S ? STATE_E : STATE_B;  // or the one 2 later
      double earlier = score[from] + move[4 * from + state] + emit[state];
      double later = score[from + 2] + move[4 * (from + 2) + state] + emit[state];
      next[state] = later >= earlier ? later : earlier;
      choices |= (later >= earlier) << state;
    }
    for (int state = 0; state < 4; state++) score[state] = next[state];
    starts[i] = choices;
  }
  int state = score[STATE_S] >= score[STATE_E] ? STATE_S : STATE_E;
  for (int i = stop - 1; i > start; i--) {
    bool opens = state == STATE_B || state == STATE_S;
    state = opens + 2 * (starts[i] >> state & 1);
    starts[i] = opens;
  }
}

__device__ void split_forced(const i64* trie, const u16* codes, int start, int stop, u8* starts) {
  for (int end = start + 1; end <= stop; end++) {
    if (end < stop && !starts[end]) continue;
    if (node_of(trie, codes, start, end) & FORCE_SPLIT) {
      for (int i = start; i < end; i++) starts[i] = 1;
    }
    start = end;
  }
}

// The end of the ASCII token at i: a word or number such as 3.5%, or a run of signs.
__device__ int plain_end(const int* chars, int i, int stop) {
  int kind = chars[i] & (WORDLIKE | HAN);
  while (i < stop && (chars[i] & (WORDLIKE | HAN)) == kind) i++;
  if (!kind) return i;
  if (i + 1 < stop && (chars[i] & POINT_MASK) == '.' && chars[i + 1] & DIGIT) {
    for (i++; i < stop && chars[i] & DIGIT;) i++;
  }
  return i + (i < stop && (chars[i] & POINT_MASK) == '%');
}

// `starts` arrives as zeros. `route` and `sizes` are scratch.
extern "C" __global__ void cut(const int* chars, const u16* codes, int n, int span, const i64* trie,
                               const double* log_probs, const double* hmm_start,
                               const double* hmm_move, const double* hmm_emit, double* route,
                               int* sizes, u8* starts) {
  if (thread_index() * span >= n) return;
  int low = thread_index() * span, high = min(low + span, n);
  while (low > 0 && low < high && codes[low - 1]) low++;
  if (low == high) return;
  while (codes[high - 1]) high++;
  choose_words(trie, log_probs, codes, low, high, route, sizes);

  for (int i = low; i < high;) {
    // First find a run of single chars, so that the warp's threads reach the HMM together.
    int run = 0;
    while (i < high && (run < 2 || sizes[i] == 1)) {
      starts[i] = 1;
      run = sizes[i] == 1 ? run + 1 : 0;
      i += max(sizes[i], 1);
    }
    if (run < 2 || weight_of(node_of(trie, codes, i - run, i)) != NO_WORD) continue;
    for (int start = i - run, end; start < i; start = end) {
      if (chars[start] & HAN) {
        for (end = start + 1; end < i && chars[end] & HAN;) end++;
        viterbi(hmm_start, hmm_move, hmm_emit, codes, start, end, starts);
        if (trie[0] & FORCE_SPLIT) split_forced(trie, codes, start, end, starts);
      } else {
        end = plain_end(chars, start, i);
        for (int k = start + 1; k < end; k++) starts[k] = 0;
      }
    }
  }
}
