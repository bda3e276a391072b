#include <string.h>

#include "bridge.h"

int main(void) {
  char message[128];
  if (opmeter_test_halve(8, message, sizeof message) != 4 || message[0] != '\0') return 1;
  if (opmeter_test_halve(7, message, sizeof message) != -1) return 2;
  return strcmp(message, "halving: check failed: number % 2 == 0") == 0 ? 0 : 3;
}
