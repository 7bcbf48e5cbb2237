#include "harness.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace {

constexpr unsigned kSecondsPerTest = 30;

struct Test {
  std::string name;
  std::function<void()> body;
};

std::vector<Test>& tests() {
  static std::vector<Test> all;
  return all;
}

bool passes(const Test& test) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(kSecondsPerTest);
    dup2(fileno(std::tmpfile()), STDERR_FILENO);
    test.body();
    std::exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return false;
  if (WIFSIGNALED(status)) std::printf("  %s\n", strsignal(WTERMSIG(status)));
  return status == 0;
}

}  // namespace

bool add_test(const std::string& name, std::function<void()> body) {
  tests().push_back({name, std::move(body)});
  return true;
}

void fail(const std::string& why) {
  std::printf("  %s\n%s", why.c_str(), captured_stderr().c_str());
  std::exit(1);
}

void expect(bool holds, const char* code, int line) {
  if (!holds) fail("line " + std::to_string(line) + ": " + code);
}

void expect_result(CUresult actual, CUresult expected, const char* code, int line) {
  if (actual != expected)
    fail("line " + std::to_string(line) + ": " + code + " gave " + std::to_string(actual) +
         ", not " + std::to_string(expected));
}

std::string captured_stderr() {
  char text[4096];
  const ssize_t size = pread(STDERR_FILENO, text, sizeof text, 0);
  return std::string(text, size > 0 ? size : 0);
}

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != text.npos;
}

void set_variable(const char* name, const std::string& value) { setenv(name, value.c_str(), 1); }

CUcontext use_device(int ordinal) {
  CUdevice device;
  CUcontext context;
  OK(cuInit(0));
  OK(cuDeviceGet(&device, ordinal));
  OK(cuDevicePrimaryCtxRetain(&context, device));
  OK(cuCtxSetCurrent(context));
  return context;
}

CUmodule load_text(const std::string& ptx) {
  char log[512] = "";
  CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  CUmodule module;
  if (cuModuleLoadDataEx(&module, ptx.c_str(), 2, names, values) != CUDA_SUCCESS) fail(log);
  return module;
}

CUmodule load_file(const std::string& path) {
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  return load_text(text.str());
}

CUfunction find_kernel(CUmodule module, const std::string& name) {
  CUfunction kernel;
  OK(cuModuleGetFunction(&kernel, module, name.c_str()));
  return kernel;
}

int main(int count, char** arguments) {
  int passed = 0, failed = 0;
  for (const Test& test : tests()) {
    if (count > 1 && !contains(test.name, arguments[1])) continue;
    if (passes(test)) {
      ++passed;
    } else {
      ++failed;
      std::printf("FAILED %s\n", test.name.c_str());
    }
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
