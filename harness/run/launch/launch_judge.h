/* Judges the tensors that a launch has left in its file. */
#ifndef HARNESS_RUN_LAUNCH_LAUNCH_JUDGE_H
#define HARNESS_RUN_LAUNCH_LAUNCH_JUDGE_H

#include "harness/result/result.h"
#include "harness/run/launch/launch_file.h"

/* By the file's expectations. Sets the row's error, and its outcome if one fails. */
void launch_judge(const launch_file *file, result *row);

/* By what the same launch left under the first schedule. Sums by atomics may be rounded in another
 * order, so reals need agree only in half their digits, counted from the tensor's largest. */
void launch_judge_against(const launch_file *file, const launch_file *first,
                          result_outcome *outcome);

#endif
