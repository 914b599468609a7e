"""Other tests rely on the stand-in to say when Headroom misuses the driver."""

import subprocess
import sys

from tests.standin.gpu import GpuTest

START = """
from ctypes import *
cuda = CDLL("libcuda.so.1")
context, stream, memory, event, other = (c_void_p() for _ in range(5))
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuStreamCreate(byref(stream), 1)
cuda.cuMemAlloc_v2(byref(memory), 8)
"""
FREE = "cuda.cuMemFree_v2(memory); "
RELEASE = "cuda.cuStreamDestroy_v2(stream); cuda.cuDevicePrimaryCtxRelease_v2(0)"


class MisuseTest(GpuTest):
    def complaints(self, calls):
        command = [sys.executable, "-c", START + calls]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=True)
        return done.stderr

    def test_right_use_is_silent(self):
        fill = "cuda.cuMemsetD8Async(memory, 0, 8, stream); "
        self.assertEqual(self.complaints(fill + FREE + RELEASE), "")

    def test_each_misuse_is_named(self):
        capture = "cuda.cuStreamBeginCapture_v2(stream, 0); "
        early_time = (
            "cuda.cuEventCreate(byref(event), 0); cuda.cuEventRecord(event, stream); "
            "cuda.cuEventElapsedTime_v2(byref(other), event, event)"
        )
        for calls, complaint in {
            RELEASE: "everything_given_back",
            FREE + FREE: "cuMemFree_v2 gives CUDA_ERROR_INVALID_VALUE",
            "cuda.cuMemsetD8Async(memory, 0, 9, stream)": "INVALID_VALUE",
            "cuda.cuMemsetD8Async(memory, 0, 8, None)": "legacy",
            "cuda.cuMemcpyDtoDAsync_v2(memory, memory, 8, stream)": "INVALID_VALUE",
            "cuda.cuCtxSetCurrent(None); " + FREE: "INVALID_CONTEXT",
            capture + "cuda.cuMemAlloc_v2(byref(other), 8)": "CAPTURE_UNSUPPORTED",
            early_time: "NOT_READY",
        }.items():
            with self.subTest(calls):
                self.assertRegex(self.complaints(calls), "stand-in misuse: .*" + complaint)
