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
