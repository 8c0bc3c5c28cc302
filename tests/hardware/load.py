"""Puts a known load on the first GPU, through the driver alone. Prints what it did, as JSON."""

import ctypes
import json
import sys
import time
import uuid

GIB = 2**30
COPY_BYTES = GIB // 4
MULTIPROCESSOR_COUNT = 16  # CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
SPIN_NS = 50_000_000
# Each thread reads the GPU's clock until that many nanoseconds have passed.
SPIN = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin(.param .u64 span)
{
    .reg .u64 %end, %now;
    .reg .pred %again;
    ld.param.u64 %end, [span];
    mov.u64 %now, %globaltimer;
    add.u64 %end, %end, %now;
LOOP:
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %again, %now, %end;
    @%again bra LOOP;
    ret;
}
"""


class Gpu:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        self.device = self.get(ctypes.c_int, "cuDeviceGet", 0)
        context = self.get(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", self.device)
        self.call("cuCtxSetCurrent", context)
        module = self.get(ctypes.c_void_p, "cuModuleLoadData", SPIN)
        self.kernel = self.get(ctypes.c_void_p, "cuModuleGetFunction", module, b"spin")
        self.multiprocessors = self.get(
            ctypes.c_int, "cuDeviceGetAttribute", MULTIPROCESSOR_COUNT, self.device
        ).value
        self.uuid = uuid.UUID(
            bytes=bytes(self.get(ctypes.c_ubyte * 16, "cuDeviceGetUuid", self.device))
        )
        self.memory = [
            self.get(ctypes.c_uint64, "cuMemAlloc_v2", ctypes.c_size_t(GIB)) for _ in range(2)
        ]
        self.host = self.get(ctypes.c_void_p, "cuMemAllocHost_v2", ctypes.c_size_t(COPY_BYTES))

    def call(self, name, *arguments):
        status = getattr(self.driver, name)(*arguments)
        if status:
            sys.exit(f"{name} failed with CUDA error {status}")

    def get(self, kind, name, *arguments):
        result = kind()
        self.call(name, ctypes.byref(result), *arguments)
        return result

    def spin(self, blocks):
        span = ctypes.c_uint64(SPIN_NS)
        parameters = (ctypes.c_void_p * 1)(ctypes.addressof(span))
        self.call(
            "cuLaunchKernel", self.kernel, blocks, 1, 1, 1024, 1, 1, 0, None, parameters, None
        )

    def upload(self):
        self.call("cuMemcpyHtoD_v2", self.memory[0], self.host, ctypes.c_size_t(COPY_BYTES))

    def copy(self):
        self.call("cuMemcpyDtoD_v2", *self.memory, ctypes.c_size_t(GIB))


def main(seconds):
    gpu = Gpu()
    steps = {
        "full": lambda: gpu.spin(gpu.multiprocessors),
        "quarter": lambda: gpu.spin(gpu.multiprocessors // 4),
        "upload": gpu.upload,
        "copy": gpu.copy,
        "idle": lambda: time.sleep(0.05),
    }
    phases = {}
    for name, step in steps.items():
        start, rounds = time.time(), 0
        while time.time() < start + seconds:
            step()
            gpu.call("cuCtxSynchronize")
            rounds += 1
        phases[name] = {"start": start, "end": time.time(), "rounds": rounds}
    upload = phases["upload"]
    rate = upload["rounds"] * COPY_BYTES / (upload["end"] - upload["start"])
    json.dump({"uuid": f"GPU-{gpu.uuid}", "phases": phases, "upload_rate": rate}, sys.stdout)


if __name__ == "__main__":
    main(float(sys.argv[1]))
