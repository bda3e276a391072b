#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "agent/os/os.h"

namespace opmeter::os {
namespace {

#if defined(__APPLE__)
constexpr const char* kLibraryPath = "DYLD_LIBRARY_PATH";
constexpr std::string_view kLibraryEnding = ".dylib";
#else
constexpr const char* kLibraryPath = "LD_LIBRARY_PATH";
constexpr std::string_view kLibraryEnding = ".so";
#endif

void EndStandardInput(int /*signal*/) {
  if (const int empty = open("/dev/null", O_RDONLY | O_CLOEXEC); empty >= 0)
    dup2(empty, STDIN_FILENO);
}

}  // namespace

void PauseProcess(int process) { kill(process, SIGSTOP); }
void ResumeProcess(int process) { kill(process, SIGCONT); }

std::string DescribeEnd(int status) {
  if (!WIFSIGNALED(status))
    return fmt::format("the runtime ended its process with status {}", WEXITSTATUS(status));
  return WTERMSIG(status) == SIGKILL
             ? "the runtime's process was killed, most likely for lack of memory"
             : fmt::format("the runtime crashed ({})", strsignal(WTERMSIG(status)));
}

std::vector<std::string> LibraryPathFor(std::vector<std::string> folders) {
  if (folders.empty()) return {};
  // The user's own folders come first.
  if (const char* own = std::getenv(kLibraryPath); own != nullptr && *own != '\0')
    folders.insert(folders.begin(), own);
  return {fmt::format("{}={}", kLibraryPath, fmt::join(folders, ":"))};
}

// Signals that are waiting were meant for the parent.
void SetUpProcess() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) {
    std::signal(number, SIG_IGN);
    std::signal(number, SIG_DFL);
  }
  std::signal(SIGPIPE, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::array<int, 2> OpenStreamsToDesk() {
  struct sigaction action{};
  // A read that the signal interrupts is made again, and then finds the end.
  action.sa_handler = EndStandardInput;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &action, nullptr);
  return {STDIN_FILENO, STDOUT_FILENO};
}

int TakeStandardInput() {
  const int stream = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  EndStandardInput(0);
  return stream;
}

void SetVariable(const char* name, const char* value) { setenv(name, value, 1); }

Nanos ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

std::string LibraryFileName(std::string_view on_linux) {
  return fmt::format("{}{}", on_linux.substr(0, on_linux.find('.')), kLibraryEnding);
}

Result<void*> OpenLibrary(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return BadInput(dlerror());
  return library;
}

void* FindSymbol(void* library, const char* name) { return dlsym(library, name); }

}  // namespace opmeter::os
