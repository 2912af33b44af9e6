#include <stdio.h>

#include "scale_c.h"

int main(void) {
  const float x[] = {1, 10};
  const sofie_tensor input = {x, 1, 2, {1, 2}};
  sofie_tensor output;
  sofie_scale_session* session = sofie_scale_create(WEIGHTS);
  if (session == NULL || sofie_scale_run(session, &input, &output) != 0) {
    fprintf(stderr, "%s\n", sofie_scale_error());
    return 1;
  }
  const float* y = output.data;
  printf("%g %g\n", y[0], y[1]);
  sofie_scale_destroy(session);
}
