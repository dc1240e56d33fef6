/* See bits.h, which alone includes this, and it or bits_avx2.h for what each function does. */
#ifndef LIBCOMMON_VECTOR_BITS_AVX512_H
#define LIBCOMMON_VECTOR_BITS_AVX512_H

#include <immintrin.h>

#define VECTOR_NAME "avx512"
#define VECTOR                                                                                     \
    __attribute__((target("avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,gfni,vpclmulqdq,"      \
                          "bmi,bmi2,popcnt")))
#define VECTOR_INLINE static inline VECTOR __attribute__((always_inline))

typedef uint64_t bits __attribute__((vector_size(64), aligned(64), may_alias));

VECTOR_INLINE uint64_t busy_lanes(bits mask) {
    return _mm512_test_epi64_mask((__m512i)mask, (__m512i)mask);
}

VECTOR_INLINE uint64_t lane_tops(bits mask) {
    return _mm512_cmplt_epi64_mask((__m512i)mask, _mm512_setzero_si512());
}

VECTOR_INLINE bits only_lanes(bits mask, uint64_t lanes) {
    return (bits)_mm512_maskz_mov_epi64((__mmask8)lanes, (__m512i)mask);
}

VECTOR_INLINE bool any(bits mask) {
    return busy_lanes(mask) != 0;
}

VECTOR_INLINE uint32_t lowest_bit(uint64_t word) {
    return (uint32_t)_tzcnt_u64(word);
}

#define LANES_UP(distance, now, before)                                                            \
    ((bits)_mm512_alignr_epi64((__m512i)(now), (__m512i)(before), 8 - (distance)))

VECTOR_INLINE bits lanes_up_one(bits now, bits before) {
    return LANES_UP(1, now, before);
}

VECTOR_INLINE bits shift_up(bits marks, uint32_t distance, bits below) {
    return (bits)_mm512_shldv_epi64((__m512i)marks, (__m512i)below, _mm512_set1_epi64(distance));
}

VECTOR_INLINE bits running_xor(bits toggles) {
    const __m512i ones = _mm512_set1_epi64(-1);
    return (bits)_mm512_unpacklo_epi64(_mm512_clmulepi64_epi128((__m512i)toggles, ones, 0),
                                       _mm512_clmulepi64_epi128((__m512i)toggles, ones, 1));
}

VECTOR_INLINE bits lanes_running_xor(bits lanes) {
    lanes ^= LANES_UP(1, lanes, (bits){0});
    lanes ^= LANES_UP(2, lanes, (bits){0});
    return lanes ^ LANES_UP(4, lanes, (bits){0});
}

VECTOR_INLINE bits lanes_all_last(bits lanes) {
    return (bits)_mm512_permutexvar_epi64(_mm512_set1_epi64(7), (__m512i)lanes);
}

VECTOR_INLINE bits byte_numbers(void) {
    return UINT64_C(0x0706050403020100) +
           (bits){0, 1, 2, 3, 4, 5, 6, 7} * UINT64_C(0x0808080808080808);
}

/* Byte k of each lane gets bit k of its eight bytes. */
VECTOR_INLINE bits transpose_lanes(const char *text) {
    const bits backwards = byte_numbers() ^ UINT64_C(0x0707070707070707),
               each_bit = (bits){0} + UINT64_C(0x8040201008040201);
    const __m512i row = _mm512_shuffle_epi8(_mm512_loadu_si512(text), (__m512i)backwards);
    return (bits)_mm512_gf2p8affine_epi64_epi8((__m512i)each_bit, row, 0);
}

/* The first of three rounds that transpose eight vectors. It also gathers byte k of every lane into
 * lane k, after which the others need move only whole lanes. */
VECTOR_INLINE void swap_bytes(bits rows[8]) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const bits even = UINT64_C(0x3830282018100800) + (bits){0, 64, 2, 66, 4, 68, 6, 70} * ones;
#pragma GCC unroll 4
    for (uint32_t i = 0; i < 8; i += 2) {
        const __m512i a = (__m512i)rows[i], b = (__m512i)rows[i + 1];
        rows[i] = (bits)_mm512_permutex2var_epi8(a, (__m512i)even, b);
        rows[i + 1] = (bits)_mm512_permutex2var_epi8(a, (__m512i)(even + ones), b);
    }
}

VECTOR_INLINE void swap_lanes(bits rows[8], uint32_t distance) {
    const bits lane = {0, 1, 2, 3, 4, 5, 6, 7},
               lower = lane + (lane & distance) * (8 / distance - 1);
#pragma GCC unroll 8
    for (uint32_t i = 0; i < 8; i++) {
        if (i & distance)
            continue;
        const __m512i a = (__m512i)rows[i], b = (__m512i)rows[i + distance];
        rows[i] = (bits)_mm512_permutex2var_epi64(a, (__m512i)lower, b);
        rows[i + distance] = (bits)_mm512_permutex2var_epi64(a, (__m512i)(lower + distance), b);
    }
}

VECTOR_INLINE void transpose_into(bits planes[8], const char *text, const uint8_t initials[16],
                                  bits *initial) {
    const __m512i table = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)initials));
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        const __m512i found = _mm512_permutexvar_epi8(_mm512_loadu_si512(text + 64 * i), table);
        if (initial)
            ((uint64_t *)initial)[i] = _mm512_test_epi8_mask(found, found);
        planes[i] = transpose_lanes(text + 64 * i);
    }
    swap_bytes(planes);
    swap_lanes(planes, 2);
    swap_lanes(planes, 4);
}

VECTOR_INLINE uint64_t find_byte(const char *text, uint8_t byte) {
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(text), _mm512_set1_epi8((char)byte));
}

/* On AMD's processors, the form that zeroes the rest waits for whatever its register last held. */
VECTOR_INLINE __m512i compress(__m512i row, uint64_t kept) {
    return _mm512_mask_compress_epi8(row, kept, row);
}

VECTOR_INLINE void squeeze(const char *text, uint64_t kept, uint64_t raised, char *out) {
    const __m512i row = _mm512_loadu_si512(text), raise = _mm512_set1_epi8((char)RAISE);
    _mm512_storeu_si512(out, compress(_mm512_mask_adds_epu8(row, raised, row, raise), kept));
}

/* gcc's _mm512_reduce_add_epi64() adds with a sign, and so may not overflow. */
VECTOR_INLINE uint64_t fold_lanes(bits lanes) {
    const bits turns = {0, 11, 19, 29, 37, 43, 53, 59};
    lanes = (bits)_mm512_rolv_epi64((__m512i)lanes, (__m512i)turns);
    lanes += LANES_UP(4, lanes, lanes);
    lanes += LANES_UP(2, lanes, lanes);
    return lanes[0] + lanes[1];
}

VECTOR_INLINE void list_bits(uint64_t word, uint32_t usual UNUSED, uint32_t base,
                             uint32_t *places) {
    __m512i numbers = compress((__m512i)byte_numbers(), word);
    for (int32_t left = __builtin_popcountll(word);; places += 16) {
        _mm512_storeu_si512(places,
                            _mm512_add_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(numbers)),
                                             _mm512_set1_epi32((int32_t)base)));
        if (__builtin_expect((left -= 16) <= 0, 1))
            return;
        numbers = _mm512_alignr_epi32(numbers, numbers, 4);
    }
}

#endif
