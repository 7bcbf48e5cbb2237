// A shared library, opened at run time so that the package builds and loads without it.
#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

namespace gk::nvidia {

// It is never closed: NVIDIA's libraries start threads, and leave handlers for the process's end.
class SharedLibrary {
 public:
  // `title` is what messages call it. Failures are thrown as DeviceError.
  SharedLibrary(std::string title, const std::string& path);

  // It becomes whichever pointer to a function it is assigned to.
  struct Symbol {
    void* address;

    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  Symbol find(const std::string& symbol) const;
  // Null where the library is too old to have it.
  Symbol find_if_present(const char* symbol) const { return {dlsym(handle_, symbol)}; }

 private:
  std::string title_;
  void* handle_;
};

// The value of an environment variable; empty if it is not set.
std::string environment(const char* name);

// The sizes that these libraries give for a text count its terminator.
inline std::string up_to_null(const std::string& text) { return text.substr(0, text.find('\0')); }

std::string spell_version(int major, int minor);

// They point into `strings`.
std::vector<const char*> c_strings(const std::vector<std::string>& strings);

}  // namespace gk::nvidia
