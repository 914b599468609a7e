/* Tensor maps. */
#include "harness/devices/cuda/driver/owner.h"

static CUresult encode(CUtensorMap *encoded, CUtensorMapDataType type, sim_tensor_map *map,
                       CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle) {
  static const sim_element elements[] = {
      [CU_TENSOR_MAP_DATA_TYPE_UINT8] = SIM_ELEMENT_U8,
      [CU_TENSOR_MAP_DATA_TYPE_UINT16] = SIM_ELEMENT_U16,
      [CU_TENSOR_MAP_DATA_TYPE_UINT32] = SIM_ELEMENT_U32,
      [CU_TENSOR_MAP_DATA_TYPE_INT32] = SIM_ELEMENT_S32,
      [CU_TENSOR_MAP_DATA_TYPE_UINT64] = SIM_ELEMENT_U64,
      [CU_TENSOR_MAP_DATA_TYPE_INT64] = SIM_ELEMENT_S64,
      [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = SIM_ELEMENT_F16,
      [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = SIM_ELEMENT_F32,
      [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = SIM_ELEMENT_F64,
      [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = SIM_ELEMENT_BF16,
      [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = SIM_ELEMENT_F32,
      [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = SIM_ELEMENT_TF32,
      [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = SIM_ELEMENT_TF32,
      [CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B] = SIM_ELEMENT_B4,
      [CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B] = SIM_ELEMENT_B4_PADDED,
      [CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B] = SIM_ELEMENT_B6_PADDED};
  if (!active->limits->tma)
    return driver_refuse(CUDA_ERROR_NOT_SUPPORTED, "tensor maps need compute capability 9.0");
  if (type >= sizeof elements / sizeof *elements || interleave ||
      swizzle > CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B) {
    return driver_give_up(
        "cuTensorMapEncodeTiled: interleaving, and types and swizzles after CUDA 13.0's, "
        "are not simulated; run this on a GPU");
  }
  if (!encoded || (uintptr_t)encoded % 64)
    return driver_refuse(CUDA_ERROR_INVALID_VALUE, "a CUtensorMap must be aligned to 64 bytes");
  map->element = elements[type];
  if (swizzle > CU_TENSOR_MAP_SWIZZLE_128B) {
    map->swizzle_atom = swizzle - CU_TENSOR_MAP_SWIZZLE_128B;
    swizzle = CU_TENSOR_MAP_SWIZZLE_128B;
  }
  map->swizzle_bytes = swizzle ? 16 << swizzle : 0;
  if (sim_encode_tensor_map(active->sim, map, (uint8_t *)encoded))
    return driver_refuse(CUDA_ERROR_INVALID_VALUE, "%s", sim_message(active->sim));
  OWNER_TELL(encoded, encoded);
  return CUDA_SUCCESS;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *encoded, CUtensorMapDataType type, cuuint32_t rank,
                                void *address, const cuuint64_t *dims, const cuuint64_t *strides,
                                const cuuint32_t *box, const cuuint32_t *element_strides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  if (!dims || (rank > 1 && !strides) || !box || !element_strides ||
      promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  sim_tensor_map map = {.address = (uintptr_t)address, .rank = (int)rank, .fill_nan = fill};
  for (uint32_t i = 0; i < rank && i < SIM_TENSOR_MAP_RANK; i++) {
    if (!element_strides[i]) return CUDA_ERROR_INVALID_VALUE;
    if (i) map.stride_bytes[i - 1] = strides[i - 1];
    map.dims[i] = dims[i];
    map.box[i] = box[i];
    map.element_strides[i] = element_strides[i];
  }
  return DRIVER_CALL(encode(encoded, type, &map, interleave, swizzle));
}
