// Only opmeter.dll has this file. A DLL that holds the static library has a DllMain of its own.
#include <windows.h>

// Threads and runtimes keep pointers into the DLL, so it is never unloaded.
extern "C" BOOL WINAPI DllMain(HINSTANCE self, DWORD reason, void* /*reserved*/) {
  if (HMODULE pinned = nullptr; reason == DLL_PROCESS_ATTACH)
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       reinterpret_cast<const wchar_t*>(self), &pinned);
  return TRUE;
}
