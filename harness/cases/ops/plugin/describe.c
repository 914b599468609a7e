/* Runs a plugin's `describe`, and checks each tensor that it declares. */
#include <math.h>

#include "harness/base/versioned_struct.h"
#include "harness/cases/ops/case_file.h"
#include "harness/cases/ops/plugin/plugin.h"
#include "harness/cases/tensor/view.h"
#include "reference/dtype.h"

typedef struct {
  plugin_handle handle; /* first, so that the plugin's calls lead here */
  workload *load;
  const safetensors *file;
  diagnostic *error;
  bool ok; /* after a mistake, the calls do nothing */
} description;

/* NaN for a shape that cannot exist. An empty axis counts as `empty`. */
static double count_elements(int rank, const int64_t *shape, double empty) {
  double elements = rank >= 1 && rank <= HR_MAX_RANK ? 1 : NAN;
  for (int i = 0; !isnan(elements) && i < rank; i++)
    elements *= shape[i] < 0 ? NAN : shape[i] == 0 ? empty : (double)shape[i];
  return elements;
}

static const char *mistake_in_pool(const hr_tensor_spec *spec) {
  if (spec->role != HR_TENSOR_IN || spec->contents || spec->rank < 2 ||
      (spec->sharding != HR_SHARD_REPLICATE && spec->head_axis == 0)) {
    return "is a pool, so it must be HR_TENSOR_IN, with no contents, a rank from 2, and any "
           "sharded "
           "heads on an inner axis";
  }
  bool ok = spec->live_row_count >= 0;
  for (int64_t i = 0; ok && i < spec->live_row_count; i++)
    ok = spec->live_rows[i] > (i ? spec->live_rows[i - 1] : -1) &&
         spec->live_rows[i] < spec->shape[0];
  return ok ? NULL : "needs live_rows that ascend, within its outermost axis";
}

static const char *mistake_in(const hr_tensor_spec *spec, const hr_op_definition *api) {
  if (isnan(count_elements(spec->rank, spec->shape, 0)) || (unsigned)spec->dtype >= DTYPE_COUNT)
    return "has no possible rank, shape or dtype";
  if ((unsigned)spec->role > HR_TENSOR_FROM_FORWARD || (unsigned)spec->sharding > HR_SHARD_GROUPS)
    return "has an unknown role or sharding";
  if (spec->head_axis < 0 || spec->head_axis >= spec->rank) return "has no such head_axis";
  if (spec->role == HR_TENSOR_IN_PLACE &&
      (!spec->result_name || strcmp(spec->result_name, spec->name) == 0))
    return "is updated in place, so it needs a result_name of its own";
  if (spec->role == HR_TENSOR_FROM_FORWARD && !api->forward)
    return "comes from the forward pass, and the op has no forward";
  if (spec->summed && spec->role != HR_TENSOR_OUT) return "is summed, so it must be HR_TENSOR_OUT";
  if (spec->contents && spec->role != HR_TENSOR_IN)
    return "has contents, so it must be HR_TENSOR_IN";
  if (spec->file_rank && count_elements(spec->file_rank, spec->file_shape, 0) !=
                             count_elements(spec->rank, spec->shape, 0))
    return "has another number of elements in its file_shape";
  return spec->live_rows ? mistake_in_pool(spec) : NULL;
}

static bool share_a_name(const hr_tensor_spec *a, const hr_tensor_spec *b) {
  return !strcmp(a->name, b->name) || !strcmp(a->name, tensor_result_name(b)) ||
         !strcmp(tensor_result_name(a), b->name) ||
         !strcmp(tensor_result_name(a), tensor_result_name(b));
}

/* Notes the tensor as declared, so that the rest of its projection is checked against it. */
static bool accept_tensor(workload *load, const hr_tensor_spec *spec, diagnostic *error) {
  const plugin_op *of = plugin_op_of(&load->spec);
  if (!spec->name) return bad_input(error, "tensor %d has no name", spec->index);
  if (spec->index < 0 || spec->index >= load->tensor_count ||
      load->tensors[spec->index].spec.rank) {
    return bad_input(error, "tensor '%s' has index %d, which is taken or not below tensor_count",
                     spec->name, spec->index);
  }
  const char *mistake = mistake_in(spec, &of->api);
  if (mistake) return bad_input(error, "tensor '%s' %s", spec->name, mistake);
  /* An hr_op has never needed distinct names. */
  for (int i = 0; !of->adapted && i < load->tensor_count; i++) {
    if (load->tensors[i].spec.rank && share_a_name(&load->tensors[i].spec, spec))
      return bad_input(error, "tensor '%s' shares a name with another", spec->name);
  }
  load->tensors[spec->index].spec = *spec;
  return op_check_size(spec->name, count_elements(spec->rank, spec->shape, 1), error);
}

static bool check_projection(const hr_tensor_spec *specs, int count, diagnostic *error) {
  for (const hr_tensor_spec *spec = specs; spec < specs + count; spec++) {
    if (spec->dtype == specs->dtype && spec->role == specs->role && spec->summed == specs->summed &&
        spec->sharding != HR_SHARD_REPLICATE && spec->head_axis > 0 &&
        spec->live_rows == specs->live_rows && spec->live_row_count == specs->live_row_count) {
      continue;
    }
    return bad_input(error,
                     "tensor '%s' is in a projection, so it needs the dtype, role, `summed` and "
                     "live_rows of the others, and sharded heads on an inner axis",
                     spec->name);
  }
  return true;
}

static bool add_tensors(workload *load, const hr_tensor_spec *specs, int count, diagnostic *error) {
  for (int i = 0; i < count; i++) {
    if (!accept_tensor(load, &specs[i], error)) return false;
  }
  if (count == 1) {
    workload_add(load, specs);
    return true;
  }
  if (!check_projection(specs, count, error)) return false;
  workload_add_projection(load, specs, count);
  return true;
}

static bool read_specs(const description *self, const void *given, int count, size_t spec_size,
                       hr_tensor_spec *specs) {
  if (count < 1 || count > DIMENSION_MAX_SEGMENTS) {
    return bad_input(self->error, "hr_declare takes from 1 to %d tensors, not %d",
                     DIMENSION_MAX_SEGMENTS, count);
  }
  for (int i = 0; i < count; i++) {
    if (!versioned_struct_copy(&specs[i], sizeof *specs, (const char *)given + i * spec_size,
                               spec_size))
      return bad_input(self->error, "a tensor has a member that needs a later Headroom");
    if (!self->file) continue;
    specs[i].live_rows = NULL; /* a file has all of a pool */
    specs[i].live_row_count = 0;
  }
  return true;
}

static void declare(hr_workload *api, const hr_tensor_spec *given, int count, size_t spec_size) {
  description *self = (description *)api;
  hr_tensor_spec specs[DIMENSION_MAX_SEGMENTS];
  self->ok = self->ok && read_specs(self, given, count, spec_size, specs) &&
             add_tensors(self->load, specs, count, self->error);
}

static bool read_sequences(const description *self, const char *name, int64_t longest,
                           const int32_t **ends) {
  const int64_t batch = case_get(&self->load->spec, BATCH);
  const safetensors_entry *entry = case_file_integers(self->file, name, 1, self->error);
  if (!entry) return false;
  if (entry->count != batch + 1) {
    return bad_input(self->error, "'%s' has %ld entries; batch=%ld in the metadata implies %ld",
                     name, entry->count, batch, batch + 1);
  }
  int64_t found = 0;
  const int32_t total = ((const int32_t *)entry->data)[batch];
  return case_file_cumulative_lengths(entry, total, self->load, ends, &found, self->error) &&
         (found == longest ||
          bad_input(self->error, "the longest sequence in '%s' is %ld; the metadata implies %ld",
                    name, found, longest));
}

static bool find_sequences(const description *self, const char *name, int64_t longest,
                           const int32_t **ends) {
  const test_case *spec = &self->load->spec;
  const double tokens = spec->values[BATCH] * (double)longest;
  if (tokens < 0 || tokens > INT32_MAX) {
    return bad_input(self->error, "batch times length is %.0f tokens; '%s' holds from 0 to %d",
                     tokens, name, INT32_MAX);
  }
  if (self->file && (case_get(spec, RAGGED) || safetensors_find(self->file, name))) {
    return read_sequences(self, name, longest, ends) &&
           (!case_get(spec, RAGGED) || self->handle.api.op->ragged ||
            bad_input(self->error, "'%s' is ragged, and %s is not", name, spec->op->name));
  }
  *ends = workload_sequence_ends(self->load, longest);
  return *ends || out_of_memory(self->error);
}

static const int32_t *declare_sequences(hr_workload *api, int tensor, const char *name,
                                        int64_t longest) {
  description *self = (description *)api;
  const int32_t *ends = NULL;
  self->ok = self->ok && (name || bad_input(self->error, "tensor %d has no name", tensor)) &&
             find_sequences(self, name, longest, &ends);
  const hr_tensor_spec spec = {
      name, tensor, HR_I32, .rank = 1, .shape = {api->spec->batch + 1}, .contents = ends};
  hr_declare(api, &spec, 1);
  return self->ok ? ends : NULL;
}

static void *allocate(hr_workload *api, size_t bytes) {
  description *self = (description *)api;
  void *memory = self->ok ? workload_calloc(self->load, 1, bytes) : NULL;
  self->ok = self->ok && (memory || out_of_memory(self->error));
  return memory;
}

static double bytes_of_tensors(const workload *load) {
  double bytes = 0;
  for (int i = 0; i < load->tensor_count; i++) {
    const hr_tensor_spec *spec = &load->tensors[i].spec;
    double elements = (double)view_element_count(&load->tensors[i].view);
    if (spec->live_rows && elements > 0)
      elements = elements / (double)spec->shape[0] * (double)spec->live_row_count;
    bytes +=
        elements * hr_dtype_bytes(spec->dtype) * (tensor_is_input(spec) + tensor_is_output(spec));
  }
  return bytes;
}

static bool has_output(const workload *load) {
  for (int i = 0; i < load->buffer_count; i++) {
    if (load->buffers[i].output) return true;
  }
  return false;
}

bool plugin_describe(workload *load, const safetensors *file, diagnostic *error) {
  const hr_op_definition *api = &plugin_op_of(&load->spec)->api;
  plugin_state *state = load->state;
  state->spec = plugin_public_case(&load->spec);
  state->own = workload_calloc(load, 1, api->state_bytes);
  if (!state->own) return out_of_memory(error);

  description self = {plugin_handle_of(load), load, file, error, true};
  hr_workload *shown = &self.handle.api;
  shown->declare = declare;
  shown->declare_sequences = declare_sequences;
  shown->allocate = allocate;
  const plugin_file replayed = plugin_file_of(file);
  shown->file = file ? &replayed.api : NULL;
  hr_reason reason = {"the op refuses this shape"};
  const hr_status status = api->describe(shown, &reason);
  if (!self.ok) return false;
  if (status != HR_OK) return bad_input(error, "%s", reason.text);
  if (!has_output(load))
    return bad_input(error, "%s describes no output, so nothing could be checked", api->name);
  if (shown->unit_count < 1)
    return bad_input(error, "%s sets no unit_count, so nothing could be checked", api->name);
  state->unit_count = shown->unit_count;
  state->reference_flops = shown->reference_flops;
  load->flops = shown->flops;
  load->bytes = shown->bytes > 0 ? shown->bytes : bytes_of_tensors(load);
  return true;
}
