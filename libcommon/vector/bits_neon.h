/* See bits.h, which alone includes this, and bits_avx2.h for what each function does. */
#ifndef LIBCOMMON_VECTOR_BITS_NEON_H
#define LIBCOMMON_VECTOR_BITS_NEON_H

#include <arm_neon.h>

#define VECTOR_NAME "neon"
#define VECTOR
#define VECTOR_INLINE static inline __attribute__((always_inline))

typedef uint64_t bits __attribute__((vector_size(16), may_alias));
typedef int8_t window __attribute__((vector_size(16)));

static inline bool vectors_supported(void) {
    return true;
}

VECTOR_INLINE bool any(bits mask) {
    return vmaxvq_u32((uint32x4_t)mask) != 0;
}

VECTOR_INLINE uint64_t busy_lanes(bits mask) {
    return vaddvq_u64((uint64x2_t)((bits)(mask != 0) & (bits){1, 2}));
}

VECTOR_INLINE uint64_t lane_tops(bits mask) {
    return mask[0] >> 63 | mask[1] >> 63 << 1;
}

VECTOR_INLINE bits only_lanes(bits mask, uint64_t lanes) {
    return mask & (bits)vtstq_u64(vdupq_n_u64(lanes), (uint64x2_t){1, 2});
}

VECTOR_INLINE uint32_t lowest_bit(uint64_t word) {
    return word ? (uint32_t)__builtin_ctzll(word) : 64;
}

VECTOR_INLINE uint64_t match_bits(window found) {
    const uint8x16_t weighed = (uint8x16_t)((bits)found & UINT64_C(0x8040201008040201));
    return vaddv_u8(vget_low_u8(weighed)) | (uint64_t)vaddv_u8(vget_high_u8(weighed)) << 8;
}

VECTOR_INLINE bits lanes_up_one(bits now, bits before) {
    return (bits)vextq_u64((uint64x2_t)before, (uint64x2_t)now, 1);
}

VECTOR_INLINE bits lanes_running_xor(bits lanes) {
    return lanes ^ lanes_up_one(lanes, (bits){0});
}

VECTOR_INLINE bits lanes_all_last(bits lanes) {
    return (bits)vdupq_laneq_u64((uint64x2_t)lanes, 1);
}

VECTOR_INLINE void deal_bytes(const char *text, bits hands[8]) {
    const uint8x16x4_t first = vld4q_u8((const uint8_t *)text);
    const uint8x16x4_t second = vld4q_u8((const uint8_t *)text + 64);
#pragma GCC unroll 4
    for (uint32_t i = 0; i < 4; i++) {
        hands[i] = (bits)vuzp1q_u8(first.val[i], second.val[i]);
        hands[i + 4] = (bits)vuzp2q_u8(first.val[i], second.val[i]);
    }
}

VECTOR_INLINE bits look_up(const uint8_t table[16], bits bytes) {
    return (bits)vqtbl1q_u8(vld1q_u8(table), vandq_u8((uint8x16_t)bytes, vdupq_n_u8(0x0F)));
}

VECTOR_INLINE void squeeze(const char *text, uint64_t kept, uint64_t raised, char *out) {
    const uint8x8_t each_bit = vcreate_u8(UINT64_C(0x8040201008040201));
    const uint64_t counts = vget_lane_u64(vreinterpret_u64_u8(vcnt_u8(vcreate_u8(kept))), 0);
#pragma GCC unroll 8
    for (size_t i = 0; i < 64; i += 8) {
        const uint8x8_t raise = vtst_u8(vdup_n_u8((uint8_t)(raised >> i)), each_bit) & RAISE;
        const uint8x8_t eight = vqadd_u8(vld1_u8((const uint8_t *)text + i), raise);
        vst1_u8((uint8_t *)out, vtbl1_u8(eight, vcreate_u8(places_of_bits[kept >> i & 0xFF])));
        out += counts >> i & 0xFF;
    }
}

#endif
