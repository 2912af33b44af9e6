#include <stddef.h>
#include <stdint.h>

#ifndef SOFIE_TENSOR_DEFINED
#define SOFIE_TENSOR_DEFINED

/* The numbers are ONNX's. A bool is one byte. */
enum sofie_type {
  SOFIE_FLOAT = 1,
  SOFIE_UINT8 = 2,
  SOFIE_INT8 = 3,
  SOFIE_UINT16 = 4,
  SOFIE_INT16 = 5,
  SOFIE_INT32 = 6,
  SOFIE_INT64 = 7,
  SOFIE_BOOL = 9,
  SOFIE_FLOAT16 = 10,
  SOFIE_DOUBLE = 11,
  SOFIE_UINT32 = 12,
  SOFIE_UINT64 = 13,
  SOFIE_BFLOAT16 = 16
};

enum { SOFIE_MAX_RANK = 16 };

/* Dense and row-major. It does not own its data. */
typedef struct sofie_tensor { /* NOLINT(modernize-use-using): this is C */
  const void* data;
  int32_t type;
  int32_t rank;
  int64_t shape[SOFIE_MAX_RANK];
} sofie_tensor;

#endif

/* A header from an earlier release may have defined the above. */
#ifndef SOFIE_MORE_TYPES_DEFINED
#define SOFIE_MORE_TYPES_DEFINED

enum {
  SOFIE_NONE = 0,      /* An optional without content. */
  SOFIE_SEQUENCE = -1, /* The data is shape[0] of sofie_tensor, and the rank is 1. */
  SOFIE_STRING = 8,    /* The elements are const char*. */
  /* The bytes that ONNX packs, from the lowest bit up. The shape counts numbers. */
  SOFIE_FLOAT8E4M3FN = 17,
  SOFIE_FLOAT8E4M3FNUZ = 18,
  SOFIE_FLOAT8E5M2 = 19,
  SOFIE_FLOAT8E5M2FNUZ = 20,
  SOFIE_UINT4 = 21,
  SOFIE_INT4 = 22,
  SOFIE_FLOAT4E2M1 = 23,
  SOFIE_FLOAT8E8M0 = 24,
  SOFIE_UINT2 = 25,
  SOFIE_INT2 = 26,
  SOFIE_FLOAT6E2M3 = 27,
  SOFIE_FLOAT6E3M2 = 28
};

#endif
