// The end of ssm.cu: the steps between the backward pass's products.
//
// Unlike Headroom's kernel, it takes e from the rounded y and R B, as a running sum of differences.
#pragma once

#include "reference/cublas/ssm_backward/params.h"

struct alignas(16) TokenSums {
  float difference;  // dy . y - d x R B
  float direct;      // x R B
  float exit;        // the part of d x R B that the exit state gives
  float skip;        // dy . x
};

INLINE float sigmoid(float value) { return __fdividef(1, 1 + __expf(-value)); }

INLINE float lanes_sum(float value, uint32_t lanes) {
  for (uint32_t bit = 1; bit < lanes; bit *= 2) value += __shfl_xor_sync(~0U, value, bit);
  return value;
}

extern "C" __global__ void cublas_ssd_pack_dy(const ssd_backward_params p) {
  const uint32_t index = thread_index();
  if (index >= p.scan.count) return;
  const hr_ssm_problem &forward = p.scan.problem;
  const HeadOctet at = head_octet(p.scan, index);
  Octet dy = load_token(p.problem.dout, at.token, at.head, at.column);
  if (has(forward.z)) {
    const Octet z = load_token(forward.z, at.token, at.head, at.column);
    EACH_OF_EIGHT(i) { dy.at[i] *= z.at[i] * sigmoid(z.at[i]); }
  }
  store16(p.dy + uint64_t{index} * 16, forward.x.dtype, 8, dy);
  const float kept = __expf(global<float>(p.scan.log_high)[at.step]);
  EACH_OF_EIGHT(i) { dy.at[i] *= kept; }
  store16(p.weighted_dy + at.grouped * 16, forward.x.dtype, 8, dy);
}

extern "C" __global__ void cublas_ssd_mixer_back(const ssd_params p) { write_mixer(p, false); }

// Carries the state's gradient from the last chunk to the first.
extern "C" __global__ void cublas_ssd_carry_back(const ssd_backward_params p) {
  const ssd_params &scan = p.scan;
  uint32_t index = thread_index();
  if (index >= scan.count) return;
  const uint32_t head_size = 8 * scan.head_octets * scan.state_octets;
  uint32_t row = take(index, head_size);
  const uint32_t within_head = row;
  const int column = 8 * take(row, scan.state_octets);
  const uint32_t head = take(index, scan.heads), sequence = scan.first_sequence + index;
  const int count = row < scan.problem.x.shape[2] ? scan.problem.b.shape[2] - column : 0;
  const hr_tensor &last = p.problem.dfinal_state, &first = p.problem.dinitial_state;
  Octet state = {};
  if (has(last)) state = load32(state_row(last, sequence, head, row) + 4 * column, count);
  for (uint32_t chunk = scan.chunks; chunk-- > 0;) {
    const uint64_t item_head = (index * scan.chunks + chunk) * scan.heads + head;
    const uint64_t octet = item_head * head_size + within_head;
    const Octet added = load32(scan.added_states + 32 * octet);
    const float kept = expf(global<float>(scan.log_high)[item_head * Q + Q - 1]);
    store16(p.exit_states + 16 * octet, scan.problem.x.dtype, 8, state);
    EACH_OF_EIGHT(i) { state.at[i] = kept * state.at[i] + added.at[i]; }
  }
  if (has(first)) store32(state_row(first, sequence, head, row) + 4 * column, count, state);
}

// dscores[to, from] = the sum over a group's heads of pairs * decay * step[from].
extern "C" __global__ void cublas_ssd_dscores(const ssd_backward_params p) {
  const ssd_params &scan = p.scan;
  uint32_t index = thread_index();
  if (index >= scan.count) return;
  const hr_address target = p.dscores + uint64_t{index} * 16;
  const uint32_t from = 8 * take(index, Q / 8);
  const uint32_t to = take(index, Q), heads = scan.heads / scan.groups;
  Octet sums = {};
  for (uint32_t head = 0; from <= to && head < heads; head++) {
    const uint64_t first = (uint64_t{index} * heads + head) * Q;
    const Octet pairs = load32(p.pairs + 4 * ((first + to) * Q + from));
    const Octet steps = load32(scan.steps + 4 * (first + from));
    const Octet decays = decays_to(scan, first, from, to);
    EACH_OF_EIGHT(i) { sums.at[i] += pairs.at[i] * decays.at[i] * steps.at[i]; }
  }
  store16(target, scan.problem.x.dtype, 8, sums);
}

extern "C" __global__ void cublas_ssd_finish_bc(const ssd_backward_params p) {
  uint32_t index = thread_index();
  if (index >= p.scan.count) return;
  const uint64_t source = uint64_t{index} * 32;
  const int column = 8 * take(index, p.scan.state_octets);
  const uint32_t offset = take(index, Q);
  const uint32_t group = take(index, p.scan.groups);
  const int64_t token = token_of(p.scan, index, offset);
  if (token < 0) return;
  store_token(p.problem.db, token, group, column, load32(p.db + source));
  store_token(p.problem.dc, token, group, column, load32(p.dc + source));
}

// Writes one octet of dx and dz.
INLINE void finish_octet(const ssd_backward_params &p, uint32_t index, TokenSums &sums) {
  const ssd_params &scan = p.scan;
  const hr_ssm_problem &forward = scan.problem;
  const HeadOctet at = head_octet(scan, index);
  if (at.token < 0) return;
  const float step = global<float>(scan.steps)[at.step], skip = head_value(forward.d, at.head);
  const float entered = __expf(global<float>(scan.log_high)[at.step]);
  const float exiting = decay(scan, at.step, at.step | (Q - 1));
  const Octet x = load16(scan.x + uint64_t{index} * 16, forward.x.dtype, 8);
  const Octet dy = load16(p.dy + uint64_t{index} * 16, forward.x.dtype, 8);
  const Octet from_entry = load32(scan.carried + at.grouped * 32);
  const Octet from_exit = load32(p.carried + at.grouped * 32);
  Octet y = load32(scan.within + uint64_t{index} * 32);
  Octet dx = load32(p.within + uint64_t{index} * 32);
  EACH_OF_EIGHT(i) {
    y.at[i] += entered * from_entry.at[i];
    const float r_b = dx.at[i] + exiting * from_exit.at[i];
    sums.difference += dy.at[i] * y.at[i] - step * x.at[i] * r_b;
    sums.direct += x.at[i] * r_b;
    sums.exit += step * x.at[i] * exiting * from_exit.at[i];
    sums.skip += dy.at[i] * x.at[i];
    dx.at[i] = step * r_b + skip * dy.at[i];
  }
  store_token(p.problem.dx, at.token, at.head, at.column, dx);
  if (!has(forward.z)) return;
  const Octet dout = load_token(p.problem.dout, at.token, at.head, at.column);
  const Octet z = load_token(forward.z, at.token, at.head, at.column);
  EACH_OF_EIGHT(i) {
    const float open = sigmoid(z.at[i]);
    y.at[i] = dout.at[i] * (y.at[i] + skip * x.at[i]) * open * (1 + z.at[i] * (1 - open));
  }
  store_token(p.problem.dz, at.token, at.head, at.column, y);
}

// Eight lanes for each token of each item and head.
extern "C" __global__ void cublas_ssd_finish_x(const ssd_backward_params p) {
  uint32_t row = thread_index();
  if (row >= p.scan.count) return;
  const uint32_t lane = take(row, 8);
  TokenSums sums = {};
  for (uint32_t octet = lane; octet < p.scan.head_octets; octet += 8) {
    finish_octet(p, row * p.scan.head_octets + octet, sums);
  }
  sums = {lanes_sum(sums.difference, 8), lanes_sum(sums.direct, 8), lanes_sum(sums.exit, 8),
          lanes_sum(sums.skip, 8)};
  if (lane == 0) global<TokenSums>(p.sums)[row] = sums;
}

// The sum of the state times its gradient, at the end of a chunk. A whole warp calls it.
INLINE float exit_loss(const ssd_backward_params &p, uint64_t item_head, uint32_t lane) {
  const ssd_params &scan = p.scan;
  const uint64_t octets = 8 * scan.head_octets * scan.state_octets;
  float sum = 0;
  for (uint64_t octet = item_head * octets + lane; octet < (item_head + 1) * octets; octet += 32) {
    const Octet entry = load16(scan.entry_states + 16 * octet, scan.problem.x.dtype, 8);
    const Octet exit = load16(p.exit_states + 16 * octet, scan.problem.x.dtype, 8);
    EACH_OF_EIGHT(i) { sum += entry.at[i] * exit.at[i]; }
  }
  sum *= expf(global<float>(scan.log_high)[item_head * Q + Q - 1]);
  for (uint32_t offset = lane; offset < Q; offset += 32) {
    sum += global<TokenSums>(p.sums)[item_head * Q + offset].exit;
  }
  return lanes_sum(sum, 32);
}

// One warp for each item and head.
extern "C" __global__ void cublas_ssd_finish_dt(const ssd_backward_params p) {
  const hr_ssm_problem &forward = p.scan.problem;
  uint32_t index = thread_index();
  if (index >= p.scan.count) return;
  const uint32_t lane = take(index, 32), item_head = index;
  const uint32_t head = take(index, p.scan.heads);
  float after = exit_loss(p, item_head, lane), totals[3] = {};
#pragma unroll 1
  for (int offset = Q - 1 - lane; offset >= 0; offset -= 32) {
    const TokenSums sums = global<TokenSums>(p.sums)[item_head * Q + offset];
    float e = sums.difference;
#pragma unroll
    for (uint32_t lanes = 1; lanes < 32; lanes *= 2) {
      const float later = __shfl_up_sync(~0U, e, lanes);
      if (lane >= lanes) e += later;
    }
    e += after;
    after = __shfl_sync(~0U, e, 31);
    const int64_t token = token_of(p.scan, index, offset);
    if (token < 0) continue;
    float ddt = head_value(forward.a, head) * e + sums.direct;
    if (forward.dt_softplus) ddt *= sigmoid(biased_dt(forward, token, head));
    *global<uint16_t>(token_row(p.problem.ddt, token, head)) = narrow(ddt, 0, forward.x.dtype);
    totals[0] += global<float>(p.scan.steps)[item_head * Q + offset] * e;
    totals[1] += sums.skip;
    totals[2] += ddt;
  }
#pragma unroll
  for (int i = 0; i < 3; i++) {
    const float total = lanes_sum(totals[i], 32);
    if (lane == 0) global<float>(p.totals)[3 * item_head + i] = total;
  }
}

// One warp for each head. A pass adds to what the ones before it have left.
extern "C" __global__ void cublas_ssd_totals(const ssd_backward_params p) {
  uint32_t head = thread_index();
  if (head >= p.scan.count) return;
  const uint32_t lane = take(head, 32);
#pragma unroll
  for (int i = 0; i < 3; i++) {
    const hr_tensor &target = i == 0 ? p.problem.da : i == 1 ? p.problem.dd : p.problem.ddt_bias;
    float sum = 0;
    for (uint32_t item = lane; item < p.scan.sequences * p.scan.chunks; item += 32) {
      sum += global<float>(p.totals)[3 * (item * p.scan.heads + head) + i];
    }
    sum = lanes_sum(sum, 32);
    if (lane > 0 || !has(target)) continue;
    float &total = global<float>(target.data)[head * target.stride[0]];
    total = p.scan.first_sequence > 0 ? total + sum : sum;
  }
}
