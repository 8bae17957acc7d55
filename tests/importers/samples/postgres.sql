--
-- PostgreSQL database dump
--
\restrict abc123

SET statement_timeout = 0;
SELECT pg_catalog.set_config('search_path', '', false);

CREATE TYPE public.order_status AS ENUM (
    'new',
    'paid'
);
ALTER TYPE public.order_status OWNER TO shop;

CREATE DOMAIN public.price AS numeric(8,2) CONSTRAINT positive CHECK ((VALUE > (0)::numeric));

CREATE FUNCTION public.touch() RETURNS trigger
    LANGUAGE plpgsql
    AS $_$
BEGIN
    INSERT INTO audit VALUES ('it''s; changed');
    CREATE TABLE never (id integer);
    RETURN NEW;
END;
$_$;

CREATE TABLE public.customer (
    id integer NOT NULL,
    email character varying(80) NOT NULL,
    note text COLLATE pg_catalog."C" -- a comment; with a semicolon
);
ALTER TABLE public.customer OWNER TO shop;
COMMENT ON TABLE public.customer IS 'Who buys; CREATE TABLE x (y int)';

CREATE SEQUENCE public.customer_id_seq AS integer START WITH 1 INCREMENT BY 1 NO MINVALUE CACHE 1;
ALTER TABLE ONLY public.customer ALTER COLUMN id SET DEFAULT nextval('public.customer_id_seq'::regclass);

CREATE TABLE public."order" (
    id integer NOT NULL,
    customer_id integer NOT NULL,
    status public.order_status DEFAULT 'new'::public.order_status NOT NULL,
    placed timestamp(3) with time zone NOT NULL
)
WITH (fillfactor='80');

CREATE TABLE public.product (
    id integer NOT NULL,
    price public.price NOT NULL
);

CREATE TABLE public.line (
    order_id integer NOT NULL,
    product_id integer NOT NULL
);

CREATE VIEW public.paid AS
 SELECT id
   FROM public."order"
  WHERE (status = 'paid'::public.order_status);

COPY public.customer (id, email, note) FROM stdin;
1	ann@secret.example	\N
2	bob@secret.example	secret; it's (open
3	cyd@secret.example	\N
4	dee@secret.example	\N
\.

COPY public."order" (id, customer_id, status, placed) FROM stdin;
1	1	new	2026-01-05 10:00:00+00
2	1	paid	2026-01-06 10:00:00+00
3	1	paid	2026-01-07 10:00:00+00
4	2	paid	2026-01-08 10:00:00+00
5	3	paid	2026-01-09 10:00:00+00
\.

INSERT INTO public.product VALUES (1, 9.50);
INSERT INTO public.product VALUES (2, 19.00), (3, 5.25);
INSERT INTO public.line (order_id, product_id) VALUES
	(1, 1), (1, 2), (2, 1), (3, 1), (4, 1), (5, 1) ON CONFLICT DO NOTHING;

SELECT pg_catalog.setval('public.customer_id_seq', 4, true);

ALTER TABLE ONLY public.customer
    ADD CONSTRAINT customer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public."order"
    ADD CONSTRAINT order_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.product
    ADD CONSTRAINT product_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.line
    ADD CONSTRAINT line_pkey PRIMARY KEY (order_id, product_id);
CREATE UNIQUE INDEX customer_email ON public.customer USING btree (email);
CREATE INDEX order_placed ON public."order" USING btree (placed DESC NULLS LAST);
CREATE TRIGGER touched BEFORE UPDATE ON public."order" FOR EACH ROW EXECUTE FUNCTION public.touch();
ALTER TABLE ONLY public."order"
    ADD CONSTRAINT order_customer FOREIGN KEY (customer_id) REFERENCES public.customer(id) DEFERRABLE;
ALTER TABLE ONLY public.line
    ADD CONSTRAINT line_order FOREIGN KEY (order_id) REFERENCES public."order"(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.line
    ADD CONSTRAINT line_product FOREIGN KEY (product_id) REFERENCES public.product(id) NOT VALID;

\unrestrict abc123
