/* See bits.h, which alone includes this. */
#ifndef LIBCOMMON_VECTOR_BITS_AVX2_H
#define LIBCOMMON_VECTOR_BITS_AVX2_H

#include <immintrin.h>

#define VECTOR_NAME "avx2"
#define VECTOR __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define VECTOR_INLINE static inline VECTOR __attribute__((always_inline))

typedef uint64_t bits __attribute__((vector_size(32), aligned(32), may_alias));
typedef int8_t window __attribute__((vector_size(32)));

static inline bool vectors_supported(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
           __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}

#define WIDE_VECTOR_NAME "avx512" /* See event/wide.c. */
static inline bool wide_vectors_supported(void) {
    return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
           __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
           __builtin_cpu_supports("gfni") && __builtin_cpu_supports("vpclmulqdq");
}

VECTOR_INLINE bool any(bits mask) {
    return !_mm256_testz_si256((__m256i)mask, (__m256i)mask);
}

/* One bit for each lane that is not zero. */
VECTOR_INLINE uint64_t busy_lanes(bits mask) {
    return (uint64_t)_mm256_movemask_pd((__m256d)(mask == 0)) ^ 0x0F;
}

/* The top bit of each lane. */
VECTOR_INLINE uint64_t lane_tops(bits mask) {
    return (uint64_t)_mm256_movemask_pd((__m256d)mask);
}

/* Clears each lane whose bit is not set. */
VECTOR_INLINE bits only_lanes(bits mask, uint64_t lanes) {
    const bits tops = ((bits){0} + lanes) << (bits){63, 62, 61, 60};
    return (bits)_mm256_blendv_pd(_mm256_setzero_pd(), (__m256d)mask, (__m256d)tops);
}

/* Unlike the builtin, this may be given zero. */
VECTOR_INLINE uint32_t lowest_bit(uint64_t word) {
    return (uint32_t)_tzcnt_u64(word);
}

/* One bit for each byte of the result of a comparison. */
VECTOR_INLINE uint64_t match_bits(window found) {
    return (uint32_t)_mm256_movemask_epi8((__m256i)found);
}

/* Moves each lane to the next; the first takes the last lane of `before`. */
VECTOR_INLINE bits lanes_up_one(bits now, bits before) {
    const __m256i mixed = _mm256_blend_epi32((__m256i)now, (__m256i)before, 0xC0);
    return (bits)_mm256_permute4x64_epi64(mixed, _MM_SHUFFLE(2, 1, 0, 3));
}

VECTOR_INLINE bits lanes_running_xor(bits lanes) {
    lanes ^= lanes_up_one(lanes, (bits){0});
    return lanes ^ (bits)_mm256_permute2x128_si256((__m256i)lanes, (__m256i)lanes, 0x08);
}

VECTOR_INLINE bits lanes_all_last(bits lanes) {
    return (bits)_mm256_permute4x64_epi64((__m256i)lanes, _MM_SHUFFLE(3, 3, 3, 3));
}

/* Deals the bytes out like cards: hands[i] gets bytes i, i + 8, i + 16 and so on. */
VECTOR_INLINE void deal_bytes(const char *text, bits hands[8]) {
    const __m256i pair_up = _mm256_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15,
                                             0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15);
    const __m128i *rows = (const __m128i *)text;
    __m256i twos[8], fours[8], eights[8];
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++)
        twos[i] = _mm256_shuffle_epi8(_mm256_loadu2_m128i(rows + 8 + i, rows + i), pair_up);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        fours[i] = _mm256_unpacklo_epi16(twos[2 * i], twos[2 * i + 1]);
        fours[i + 4] = _mm256_unpackhi_epi16(twos[2 * i], twos[2 * i + 1]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        eights[i] = _mm256_unpacklo_epi32(fours[2 * i], fours[2 * i + 1]);
        eights[i + 4] = _mm256_unpackhi_epi32(fours[2 * i], fours[2 * i + 1]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        const size_t hand = 4 * (i % 2) + 2 * (i / 2);
        hands[hand] = (bits)_mm256_unpacklo_epi64(eights[2 * i], eights[2 * i + 1]);
        hands[hand + 1] = (bits)_mm256_unpackhi_epi64(eights[2 * i], eights[2 * i + 1]);
    }
}

/* The entry for the low four bits of each ASCII byte. Other bytes give it or 0. */
VECTOR_INLINE bits look_up(const uint8_t table[16], bits bytes) {
    const __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    return (bits)_mm256_shuffle_epi8(entries, (__m256i)bytes);
}

/* All ones in each byte whose bit is set. */
VECTOR_INLINE __m256i spread_bits(uint32_t marks) {
    const bits byte_of_lane = (bits){0, 1, 2, 3} * UINT64_C(0x0101010101010101),
               each_bit = (bits){0} + UINT64_C(0x8040201008040201);
    const bits dealt =
        (bits)_mm256_shuffle_epi8(_mm256_set1_epi32((int32_t)marks), (__m256i)byte_of_lane);
    return _mm256_cmpeq_epi8((__m256i)(dealt & each_bit), (__m256i)each_bit);
}

/* See squeeze.h. */
VECTOR_INLINE void squeeze(const char *text, uint64_t kept, uint64_t raised, char *out) {
#pragma GCC unroll 2
    for (size_t half = 0; half < 64; half += 32) {
        const __m256i raise =
            spread_bits((uint32_t)(raised >> half)) & _mm256_set1_epi8((char)RAISE);
        const __m256i row =
            _mm256_adds_epu8(_mm256_loadu_si256((const void *)(text + half)), raise);
        const __m128i low = _mm256_castsi256_si128(row), high = _mm256_extracti128_si256(row, 1);
        const __m128i eights[] = {low, _mm_srli_si128(low, 8), high, _mm_srli_si128(high, 8)};
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++, kept >>= 8) {
            const __m128i places = _mm_loadu_si64(&places_of_bits[kept & 0xFF]);
            _mm_storeu_si64(out, _mm_shuffle_epi8(eights[i], places));
            out += __builtin_popcountll(kept & 0xFF);
        }
    }
}

#endif
