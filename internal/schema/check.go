package schema

// Check returns why the schema itself is invalid, or nil.
func (v *Validator) Check() error {
	_, err := v.compile()
	return err
}
