#include "nvidia/isolate.h"

#include <fcntl.h>
#include <llvm/Support/ErrorHandling.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "ir/error.h"

namespace gk::nvidia {
namespace {

// The child sends its text, a zero byte and one of these, so that a reply cut short is noticed.
enum class Outcome : char { Done = 1, Compile, Device, Argument, Internal };

// Any gentler end would run the parent's clean-up, and R's removes its temporary folder.
[[noreturn]] void vanish() {
  for (;;) kill(getpid(), SIGKILL);
}

[[noreturn]] void reply(int pipe, Outcome outcome, std::string text) {
  text += '\0';
  text += static_cast<char>(outcome);
  for (std::size_t sent = 0; sent < text.size();) {
    const ssize_t count = write(pipe, text.data() + sent, text.size() - sent);
    if (count < 0 && errno != EINTR) break;
    if (count > 0) sent += count;
  }
  vanish();
}

void reply_to_fatal_error(void* pipe, const char* reason, bool /*wants_crash_report*/) {
  reply(*static_cast<int*>(pipe), Outcome::Compile,
        std::string("LLVM could not compile the code: ") + reason);
}

void detach_from_parent() {
  struct sigaction action{};
  action.sa_handler = [](int) { vanish(); };
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGINT, SIGPIPE}) {
    sigaction(signal, &action, nullptr);
  }
  std::atexit(vanish);
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
}

[[noreturn]] void serve(int pipe, const std::function<std::string()>& work) noexcept {
  detach_from_parent();
  llvm::remove_fatal_error_handler();
  llvm::install_fatal_error_handler(reply_to_fatal_error, &pipe);
  try {
    reply(pipe, Outcome::Done, work());
  } catch (const CompileError& error) {
    reply(pipe, Outcome::Compile, error.what());
  } catch (const DeviceError& error) {
    reply(pipe, Outcome::Device, error.what());
  } catch (const ArgumentError& error) {
    reply(pipe, Outcome::Argument, error.what());
  } catch (const std::exception& error) {
    reply(pipe, Outcome::Internal, error.what());
  }
}

std::string read_to_end(int pipe) {
  std::string text;
  std::array<char, 16384> chunk;
  for (;;) {
    const ssize_t count = read(pipe, chunk.data(), chunk.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return text;
    if (count > 0) text.append(chunk.data(), count);
  }
}

std::string unpack(std::string text) {
  if (text.size() < 2 || text[text.size() - 2] != '\0') {
    throw CompileError("The compiler crashed on this code, or was interrupted.");
  }
  const auto outcome = static_cast<Outcome>(text.back());
  text.resize(text.size() - 2);
  switch (outcome) {
    case Outcome::Done:
      return text;
    case Outcome::Compile:
      throw CompileError(text);
    case Outcome::Device:
      throw DeviceError(text);
    case Outcome::Argument:
      throw ArgumentError(text);
    default:
      throw InternalError(text);
  }
}

[[noreturn]] void throw_cannot_start(int error) {
  throw DeviceError(std::string("Could not start a process to compile the code in: ") +
                    std::strerror(error) + ".");
}

}  // namespace

std::string run_isolated(const std::function<std::string()>& work) {
  int ends[2];
  if (pipe(ends) != 0) throw_cannot_start(errno);
  const pid_t child = fork();
  const int fork_error = errno;
  if (child == 0) {
    close(ends[0]);
    serve(ends[1], work);
  }
  close(ends[1]);
  std::string text = read_to_end(ends[0]);
  close(ends[0]);
  if (child < 0) throw_cannot_start(fork_error);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return unpack(std::move(text));
}

}  // namespace gk::nvidia
