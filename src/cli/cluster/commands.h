/* The commands of the cluster executable. */
#pragma once

#include "cli/cli.h"

int command_agent(int argc, char **argv);

int command_push(int argc, char **argv);

int command_serve(int argc, char **argv);

int command_grafana(int argc, char **argv);
