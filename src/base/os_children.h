#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/result.h"

// Child processes and the streams to them, for the desk and the agent. None of it ships in apps.
namespace opmeter::os {

// Gives the child's process id. The child is in a process group of its own, so that Ctrl-C reaches
// only the parent. `command[0]` is looked for on the PATH. `descriptors` maps numbers in the child
// to this process's; the child's standard streams are otherwise /dev/null. `settings` has
// NAME=VALUE entries that replace the environment's.
Result<int> Spawn(std::vector<std::string> command, const std::map<int, int>& descriptors,
                  std::vector<std::string> settings = {});
// Gives the child so long to end by itself, and then kills its process group. Gives the wait
// status.
int EndChild(int child, Nanos patience = {});

// The end to read, and the end to write.
Result<std::array<Descriptor, 2>> MakePipe();
// Two ends that each read and write.
Result<std::array<Descriptor, 2>> MakeSocketPair();
// Both ends then read the end of the stream, even in a thread that is waiting already.
void HangUp(int socket);

// These two block, and give the number of bytes moved: 0 if the other side has gone.
std::size_t ReadSome(int stream, std::span<char> into);
std::size_t WriteSome(int stream, std::span<const char> bytes);
std::string ReadToEnd(int stream);
// Waits until a stream has bytes or has ended, or the time is up. Bit i is set if stream i is
// ready.
unsigned WaitToRead(const std::vector<int>& streams, std::chrono::milliseconds most);

std::filesystem::path OwnProgram();

}  // namespace opmeter::os
