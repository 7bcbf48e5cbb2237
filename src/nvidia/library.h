// A shared library, opened at run time so that the package builds and loads without it.
#pragma once

#include <string>

namespace gk::nvidia {

// It is never closed: NVIDIA's libraries start threads, and leave handlers for the process's end.
class Library {
 public:
  // `title` is what messages call it. Failures are thrown as DeviceError.
  Library(std::string title, const std::string& path);

  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(find(symbol));
  }

 private:
  void* find(const char* symbol) const;

  std::string title_;
  void* handle_;
};

// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

}  // namespace gk::nvidia
