/* What the plugins' runtime takes from the executable. */
{ sim_*; };
