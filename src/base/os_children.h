#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/result.h"

// Child processes and the streams to them, for the desk and the agent. None of it ships in apps.
namespace opmeter::os {

struct Launch {
  // The child's standard streams. One that is not given reads nothing, or is thrown away.
  int input = kNoFile;
  int output = kNoFile;
  int errors = kNoFile;
  std::vector<std::string> settings;  // NAME=VALUE entries that replace the environment's.
  // Otherwise the child is in a process group of its own, so that Ctrl-C reaches only the parent.
  // With this it can ask the user a question, and takes the terminal's signals.
  bool shares_terminal = false;
};

// Gives a number for the child: its process id, or on Windows a handle. `command[0]` is looked for
// on the PATH.
Result<int> Spawn(std::vector<std::string> command, Launch launch);
// Gives the child so long to end by itself, and then kills it with its own process group. Gives the
// wait status, or on Windows the exit code.
int EndChild(int child, Nanos patience = {});

// The end to read, and the end to write.
Result<std::array<Descriptor, 2>> MakePipe();
// Two ends that each read and write. The second is for a child.
Result<std::array<Descriptor, 2>> MakeSocketPair();
// Both ends then read the end of the stream, even in a thread that is waiting already. Only
// the desk needs it, so Windows lacks it.
void HangUp(int socket);

// These two give the number of bytes moved: 0 if the other side has gone. Reading blocks. Writing
// must follow WaitToWrite, and then blocks only on Windows.
std::size_t ReadSome(int stream, std::span<char> into);
std::size_t WriteSome(int stream, std::span<const char> bytes);
// False if the time is up, and the stream still has no room.
bool WaitToWrite(int stream, std::chrono::milliseconds most);
// Waits until a stream has bytes or has ended, or the time is up. Bit i is set if stream i is
// ready.
unsigned WaitToRead(const std::vector<int>& streams, std::chrono::milliseconds most);

std::filesystem::path OwnProgram();

}  // namespace opmeter::os
