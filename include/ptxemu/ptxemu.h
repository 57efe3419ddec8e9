/* The C interface, for bindings from other languages: load a module, launch its kernels, read the findings.
 *
 * A function that returns int gives 0, or else the driver's status, and ptxemu_last_error says why. Each
 * handle is released once, in any order. A struct begins with its own size, so that later releases can add
 * members. */
#ifndef PTXEMU_PTXEMU_H
#define PTXEMU_PTXEMU_H

/* NOLINTBEGIN(modernize-*,readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct ptxemu_device ptxemu_device;
typedef struct ptxemu_module ptxemu_module;
typedef struct ptxemu_kernel ptxemu_kernel;
typedef struct ptxemu_memory ptxemu_memory;
typedef struct ptxemu_result ptxemu_result;

/* Of the last call on this thread that failed. */
const char* ptxemu_last_error(void);

/* As the options of the command. One that is null or 0 comes from its PTXEMU_ variable. */
typedef struct ptxemu_options {
  size_t size;
  const char* gpu;
  const char* driver;
  const char* check;
  const char* suppress;
  double timeout;
} ptxemu_options;

int ptxemu_device_create(const ptxemu_options* options, ptxemu_device** device);
void ptxemu_device_release(ptxemu_device* device);

/* An image is PTX, a fat binary, or an ELF file that holds one. `name` stands for it in findings. */
int ptxemu_module_load(const ptxemu_device* device, const void* image, size_t bytes, const char* name,
                       ptxemu_module** module);
void ptxemu_module_release(ptxemu_module* module);

/* With a null name, the module's only kernel. */
int ptxemu_kernel_find(const ptxemu_module* module, const char* name, ptxemu_kernel** kernel);
void ptxemu_kernel_release(ptxemu_kernel* kernel);
/* The type of a parameter, such as "u64", and its size. Null past the last. */
const char* ptxemu_kernel_parameter(const ptxemu_kernel* kernel, size_t index, size_t* bytes);

/* It starts unwritten. */
int ptxemu_memory_allocate(const ptxemu_device* device, size_t bytes, const char* name,
                           ptxemu_memory** memory);
void ptxemu_memory_release(ptxemu_memory* memory);
uint64_t ptxemu_memory_address(const ptxemu_memory* memory);
int ptxemu_memory_write(const ptxemu_memory* memory, size_t offset, const void* from, size_t bytes);
int ptxemu_memory_read(const ptxemu_memory* memory, size_t offset, void* to, size_t bytes);
/* The offset of the first byte that nothing has written, or SIZE_MAX. */
int ptxemu_memory_first_unwritten(const ptxemu_memory* memory, size_t* offset);

/* A pointer to `memory`, or if that is null, the bytes of a value. */
typedef struct ptxemu_argument {
  const ptxemu_memory* memory;
  const void* value;
  size_t bytes;
} ptxemu_argument;

typedef struct ptxemu_launch {
  size_t size;
  uint32_t grid[3];
  uint32_t block[3];
  size_t shared;
  const ptxemu_argument* arguments;
  size_t argument_count;
  const char* origin; /* Where the launch is made, for findings; or null. */
} ptxemu_launch;

/* A finding is a result. A launch that is refused is a failure. */
int ptxemu_kernel_launch(const ptxemu_kernel* kernel, const ptxemu_launch* launch, ptxemu_result** result);
void ptxemu_result_release(ptxemu_result* result);
/* What the kernel printed. */
const char* ptxemu_result_output(const ptxemu_result* result);
/* A finding as a line of the report, and as text. Null past the last. */
const char* ptxemu_result_finding_json(const ptxemu_result* result, size_t index);
const char* ptxemu_result_finding_text(const ptxemu_result* result, size_t index);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
