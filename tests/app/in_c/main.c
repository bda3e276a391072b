#include <opmeter/opmeter.h>
#include <string.h>

static opmeter_status Halve(int number, int* half) {
  OPMETER_RETURN_IF_IN(0, number % 2 != 0, OPMETER_BAD_INPUT, "it is odd");
  *half = number / 2;
  return NULL;
}

int main(void) {
  static opmeter_tag tag = {"halve", 0};
  int half = 0;
  OPMETER_ASSERT(opmeter_event_begin(&tag, OPMETER_EVENT_DEFAULT, 0, 0) == 0);
  OPMETER_ASSERT(opmeter_recording_start(NULL, 0) == NULL);
  const opmeter_event event = opmeter_event_begin(&tag, OPMETER_EVENT_DEFAULT, 0, 0);
  OPMETER_ASSERT(event != 0 && Halve(8, &half) == NULL && half == 4);
  opmeter_event_end(event);
  const opmeter_error* odd = Halve(7, &half);
  OPMETER_ASSERT(odd->code == OPMETER_BAD_INPUT && strcmp(odd->function, "Halve") == 0);
  opmeter_status_free(odd);
  return 0;
}
