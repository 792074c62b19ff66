package search

// EngineNames returns the engines that a query goes to, in order.
func (o Options) EngineNames() (names []string) {
	services, _ := o.services()
	for _, s := range services {
		names = append(names, s.name)
	}
	return names
}
